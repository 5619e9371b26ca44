"""What pandas, NumPy, R, MATLAB and Excel write reads back as the matrix that was written."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import rankcast as rc

IDS = {
    "words": lambda n: ["007", "Björn", "ana", "NA", "1e5", "score", *(f"s{i}" for i in range(n))][
        :n
    ],
    "from 0": lambda n: list(map(str, range(n))),
    "from 1": lambda n: list(map(str, range(1, n + 1))),
    "numbers": lambda n: [str(101 + (37 * i) % 499) for i in range(n)],
}
SIZES = (3, 5, 45)


def build_frame(ids, size, is_integer):
    rng = np.random.default_rng(size)
    scores = rng.normal(size=(size, size)) + 4 * np.eye(size)
    labels = IDS[ids](size)
    return pd.DataFrame((20 * scores + 90).astype(int) if is_integer else scores, labels, labels)


def write_r_table(table, path, separator, corner, decimal="."):
    """R quotes every label, and write.table has no cell in the corner."""
    lines = [['""'] * corner + [f'"{name}"' for name in table.columns]]
    for name, row in zip(table.index, table.to_numpy(), strict=True):
        lines.append([f'"{name}"', *(str(x).replace(".", decimal) for x in row)])
    path.write_text("".join(separator.join(line) + "\n" for line in lines), "utf-8")


def write_r_unnamed(table, path):
    counted = range(1, len(table) + 1)
    write_r_table(
        pd.DataFrame(table.to_numpy(), counted, [f"V{i}" for i in counted]), path, ",", True
    )


def to_excel(table, path):
    with open(path, "wb") as file:
        table.to_excel(file, engine="openpyxl", startrow=2, startcol=1)


def to_mat(table, path):
    cells = np.array(table.index, dtype=object)[:, None]
    savemat(path, {"S": table.to_numpy(), "probeIds": cells, "galleryIds": list(table.index)})


def to_npy(table, path):
    with gzip.open(path, "wb") as file:
        np.save(file, table.to_numpy())


LABELLED = {
    "pandas": lambda t, p: t.to_csv(p),
    "pandas, named index": lambda t, p: t.rename_axis("probe").to_csv(p),
    "pandas, any corner": lambda t, p: t.rename_axis("probe / gallery").to_csv(p, sep="\t"),
    "pandas, index twice": lambda t, p: t.rename_axis("subject").reset_index().to_csv(p),
    "pandas, no index": lambda t, p: t.to_csv(p, index=False),
    "pandas, spaces": lambda t, p: t.to_csv(p, sep=" "),
    "pandas, to_string": lambda t, p: p.write_text(t.to_string(float_format=str), "utf-8"),
    "pandas, Parquet": lambda t, p: t.rename_axis("id").pipe(to_parquet, p),
    "pandas, gzip": lambda t, p: t.to_csv(p, compression="gzip"),
    "Excel": to_excel,
    "Excel, CSV UTF-8": lambda t, p: t.to_csv(p, encoding="utf-8-sig", lineterminator="\r\n"),
    "Excel, German": lambda t, p: t.to_csv(p, sep=";", decimal=","),
    "Excel, quoted commas": lambda t, p: t.to_csv(p, decimal=",", quoting=csv.QUOTE_ALL),
    "R, write.csv": lambda t, p: write_r_table(t, p, ",", True),
    "R, write.csv2": lambda t, p: write_r_table(t, p, ";", True, ","),
    "R, write.table": lambda t, p: write_r_table(t, p, " ", False),
    "R, write.table with tabs": lambda t, p: write_r_table(t, p, "\t", False),
    "savetxt, header": lambda t, p: np.savetxt(p, t, delimiter=",", header=",".join(t.columns)),
    "MATLAB, save": to_mat,
}
BARE = {
    "savetxt": lambda t, p: np.savetxt(p, t),
    "savetxt, comment": lambda t, p: np.savetxt(p, t, header="scores of run A", footer="end"),
    "savetxt, commas": lambda t, p: np.savetxt(p, t, "%s", ","),
    "MATLAB, save -ascii": lambda t, p: np.savetxt(p, t, "%26.16e", ""),
    "MATLAB, writetable": lambda t, p: t.set_axis(
        [f"Var{i + 1}" for i in range(len(t))], axis=1
    ).to_csv(p, index=False),
    "R, no dimnames": write_r_unnamed,
    "npy, gzip": to_npy,
}


def to_parquet(table, path):
    import polars as pl

    columns = table.reset_index().to_dict("list")
    pl.DataFrame(columns).write_parquet(path)


@pytest.mark.parametrize("writer", LABELLED)
@pytest.mark.parametrize("ids", ["words", "from 0", "numbers"])
def test_labelled_matrix_keeps_its_ids_and_scores(writer, ids, tmp_path):
    for size in SIZES[:2] if writer == "Excel" else SIZES:  # openpyxl is slow
        for is_integer in (False, True):
            table = build_frame(ids, size, is_integer)
            LABELLED[writer](table, tmp_path / "scores.mat")
            scores = rc.read_scores(tmp_path / "scores.mat")
            assert list(scores.probe_ids) == list(scores.gallery_ids) == list(table.index), size
            np.testing.assert_allclose(scores.to_matrix(), table, rtol=1e-14)


@pytest.mark.parametrize("writer", BARE)
def test_bare_square_matrix_has_its_mates_on_the_diagonal(writer, tmp_path):
    for size in SIZES:
        for is_integer in (False, True):
            table = build_frame("words", size, is_integer)
            BARE[writer](table, tmp_path / "scores")
            scores = rc.read_scores(tmp_path / "scores")
            assert list(scores.mate_indices) == list(range(size))
            np.testing.assert_allclose(scores.to_matrix(), table, rtol=1e-14)


@pytest.mark.parametrize("corner", [0, np.nan])
@pytest.mark.parametrize("ids", ["from 1", "numbers"])
def test_numeric_ids_around_a_numeric_corner_are_not_scores(corner, ids, tmp_path):
    for size in SIZES:
        for is_integer in (False, True):
            table = build_frame(ids, size, is_integer)
            labels = table.index.astype(int)
            bordered = np.block(
                [[corner, labels.to_numpy()], [labels.to_numpy()[:, None], table.to_numpy()]]
            )
            np.savetxt(tmp_path / "scores", bordered, "%.17g", ",")
            np.testing.assert_array_equal(rc.read_scores(tmp_path / "scores").to_matrix(), table)


def stack_matrix(table):
    long = table.rename_axis(index="probe_subject", columns="gallery_subject").stack()
    long = long.rename("score").reset_index()
    return long.assign(probe=np.repeat(np.arange(len(table)), len(table)))


def write_r_list(table, path, separator, corner):
    table = table.set_axis(range(1, len(table) + 1))
    table.to_csv(
        path, sep=separator, index_label=None if corner else False, quoting=csv.QUOTE_NONNUMERIC
    )


BOB = ["gallery_subject", "probe_subject", "probe", "score"]
PLAIN = ["probe_subject", "gallery_subject", "score"]
LONG = {
    "pandas": lambda t, p: t.to_csv(p),
    "pandas, no index": lambda t, p: t.to_csv(p, index=False),
    "pandas, to_string": lambda t, p: p.write_text(t.to_string(float_format=str), "utf-8"),
    "Excel": to_excel,
    "Excel, German": lambda t, p: t.to_csv(p, sep=";", decimal=",", index=False),
    "R, write.csv": lambda t, p: write_r_list(t, p, ",", True),
    "R, write.table": lambda t, p: write_r_list(t, p, " ", False),
    "R, melt": lambda t, p: t[PLAIN].to_csv(p, header=["Var1", "Var2", "value"]),
    "other names": lambda t, p: t[PLAIN].to_csv(p, header=["Query ID", "Candidate", "Similarity"]),
    "unknown names": lambda t, p: t[PLAIN].to_csv(p, header=["a", "b", "c"], index=False),
    "no header": lambda t, p: t[PLAIN].to_csv(p, header=False, index=False),
    "no header, decimal commas": lambda t, p: t[PLAIN].to_csv(
        p, header=False, index=False, sep=" ", decimal=","
    ),
    "bob": lambda t, p: t[BOB].to_csv(p, header=False, index=False, sep=" "),
    "bob, comment": lambda t, p: np.savetxt(p, t[BOB], "%s", header="made by matcher 2.1"),
    "bob, aligned": lambda t, p: np.savetxt(p, t[BOB], "%24s", "\t"),
}


@pytest.mark.parametrize("header", ["", "a,b,c\n"])
@pytest.mark.parametrize("order", [1, -1])
def test_list_of_numbers_is_known_from_its_first_probe_or_entry_alone(header, order, write_file):
    cells = [(i, j)[::order] for i in range(3) for j in range(400)]
    rows = "".join(f"{i},{j},{50 + 7 * i + j}\n" for i, j in cells)
    assert rc.read_scores(write_file(header + rows)).shape == (3, 400)[::order]


@pytest.mark.parametrize("corner", ["", "id", "probe or gallery"])
def test_many_probes_of_a_few_numbered_subjects_are_a_matrix(corner, write_file):
    rows = "".join(f"{1 + i // 20},{i % 7},{i % 5}\n" for i in range(40))
    assert rc.read_scores(write_file(f"{corner},1,2\n{rows}")).shape == (40, 2)


@pytest.mark.parametrize("writer", LONG)
@pytest.mark.parametrize("ids", ["words", "from 0", "numbers"])
def test_list_of_comparisons_gives_the_matrix(writer, ids, tmp_path):
    for size in (2, 3) if writer == "Excel" else (2, 3, 18):
        for is_integer in (False, True):
            table = build_frame(ids, size, is_integer)
            LONG[writer](stack_matrix(table), tmp_path / "scores")
            scores = rc.read_scores(tmp_path / "scores")
            assert list(scores.probe_ids) == list(scores.gallery_ids) == list(table.index), size
            np.testing.assert_allclose(scores.to_matrix(), table, rtol=1e-14)
