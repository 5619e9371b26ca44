import gzip
import shutil
from dataclasses import replace

import numpy as np
import pytest

import rankcast as rc
from rankcast.cli import main
from rankcast.datasets import sd4
from rankcast.fingerprints import compare, distort_share, match, match_file, synthetic_prints
from rankcast.fingerprints.angles import has_clockwise_angles, reverse_angles
from rankcast.fingerprints.readers.minutiae import read_minutiae
from rankcast.formats.prints import Print
from rankcast_book.chapters.distortion.datasets import load_fingers

HEADER = "subject,impression,x,y,angle,type,quality\n"
PRINTS = synthetic_prints(6, 3)


def format_table(prints):
    type_names = {1: "ending", -1: "bifurcation"}
    return HEADER + "".join(
        f"{finger.subject},{finger.impression},{x},{y},{angle},{type_names[minutia_type]},{quality}\n"
        for finger in prints
        for x, y, angle, minutia_type, quality in zip(
            finger.x, finger.y, finger.angle, finger.minutia_type, finger.quality, strict=True
        )
    )


def write_file(directory, text, name="minutiae.csv"):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return path


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a.csv", str),
        ("a.csv.gz", str),
        ("a.csv", lambda text: "My prints\n\n" + text.replace(",", ";").replace(".", ",")),
        ("a.csv", lambda text: text.replace("impression,x,y", "Impression No.,X (px),Y (pixels)")),
        ("a.txt", lambda text: text.upper().replace(",", "\t").replace("\n", "\r\n")),
        ("a.csv", lambda text: text.replace("ending", "1").replace("bifurcation", "2")),
        ("a.csv", lambda text: text.replace("ending", "1").replace("bifurcation", "0")),
        ("a.csv", lambda text: text.replace("ending", "1.0").replace("bifurcation", "2.0")),
        ("a.csv", lambda text: HEADER + "\n".join(sorted(text.split()[1:], key=lambda r: r[::-1]))),
    ],
)
def test_match_command_reads_every_table_dialect(tmp_path, name, change):
    path, output_path = (
        write_file(tmp_path, change(format_table(PRINTS)), name),
        tmp_path / "scores.npz",
    )
    assert main(["match", str(path), "--out", str(output_path)]) == 0
    with np.load(output_path) as arrays:
        assert np.array_equal(arrays["scores"], match(PRINTS).to_matrix())
        assert "".join(arrays["probe_ids"]) == "112233445566"
        assert "".join(arrays["gallery_ids"]) == "123456"


@pytest.mark.parametrize(
    "row", ["a,f,1x,2,3,ending,1", "a,f,1,,3,ending,1", "a,f,1,2,inf,ending,1", "a,f,1,2,3,dot,1",
            ",f,1,2,3,ending,1", "a,f,1,2"],
)  # fmt: skip
def test_malformed_row_reports_file_and_line(tmp_path, capsys, row):
    lines = format_table(PRINTS).split("\n")
    path, output_path = (
        write_file(tmp_path, "\n".join([*lines[:13], row, *lines[13:]])),
        tmp_path / "s.npz",
    )
    assert main(["match", str(path), "--out", str(output_path)]) == 2
    message = capsys.readouterr().err
    assert "minutiae.csv, line 14" in message
    assert "Leave the cell empty" not in message
    assert not output_path.exists()


def test_missing_column_is_named(tmp_path):
    with pytest.raises(rc.InputError, match='no column "angle"'):
        read_minutiae(write_file(tmp_path, "subject,impression,x,y\na,f,1,2\n"))


def test_ids_stay_strings_and_each_finger_is_a_subject(tmp_path):
    text = "person,finger,sample,x,y,theta\n007,L,1,1,2,3\n007,R,1,4,5,6\nNA,L,1,7,8,-9\n"
    prints, _ = read_minutiae(write_file(tmp_path, text))
    assert [(finger.subject, *finger.angle) for finger in prints] == [
        ("007/L", 3), ("007/R", 6), ("NA/L", 351)
    ]  # fmt: skip


def test_id_column_identifies_a_person_unless_it_numbers_minutiae(tmp_path):
    rows = [f"{n % 2},1,{n},{90 * n},200" for n in range(24)]
    for ids, subjects in ([n // 12 for n in range(24)], "0/0 0/1 1/0 1/1"), (range(24), "0 1"):
        lines = map("{},{}".format, ids, rows)
        path = write_file(tmp_path, "\n".join(["id,finger,impression,x,y,angle", *lines]))
        assert [finger.subject for finger in read_minutiae(path)[0]] == subjects.split()


def test_column_that_distinguishes_prints_raises(tmp_path):
    rows = [f"{hand},a,{i},{n},{90 * n},200" for hand in "LR" for i in "12" for n in range(9)]
    with pytest.raises(rc.InputError, match='differ in column "hand"'):
        read_minutiae(write_file(tmp_path, "\n".join(["hand,subject,impression,x,y,angle", *rows])))


@pytest.mark.parametrize("steps", [32, 64, 180, 256])
def test_table_angles_in_steps_are_converted_or_raise(tmp_path, steps):
    stepped = [replace(finger, angle=finger.angle * steps // 360) for finger in PRINTS]
    path = write_file(tmp_path, format_table(stepped))
    if steps == 180:
        with pytest.raises(rc.InputError, match="full_turn=180"):
            read_minutiae(path)
    prints, _ = read_minutiae(path, full_turn=180 if steps == 180 else None)
    assert np.allclose(prints[0].angle, stepped[0].angle * 360 / steps)


def test_clockwise_angles_are_detected_or_raise_with_few_pairs(tmp_path):
    prints = [reverse_angles(finger.transform(40 * int(finger.impression))) for finger in PRINTS]
    assert "clockwise" in match_file(write_file(tmp_path, format_table(prints))).notes[0]
    with pytest.raises(rc.InputError, match="clockwise=True"):
        match_file(write_file(tmp_path, format_table(prints[:6])))


def test_radians_and_millimetres_are_converted(tmp_path):
    mm = 25.4 / 500
    metric = [replace(p, x=p.x * mm, y=p.y * mm, angle=np.radians(p.angle)) for p in PRINTS]
    path = write_file(tmp_path, format_table(metric))
    with pytest.raises(rc.InputError, match="`dpi`"):
        read_minutiae(path)
    assert np.array_equal(match_file(path, dpi=25.4).to_matrix(), match(PRINTS).to_matrix())


@pytest.mark.parametrize("change", [lambda finger: finger, reverse_angles])
def test_angle_direction_is_detected_from_mated_pairs(tmp_path, change):
    prints = [finger.transform(40 * int(finger.impression)) for finger in synthetic_prints(30)]
    scores = match_file(write_file(tmp_path, format_table(map(change, prints))))
    assert np.array_equal(scores.to_matrix(), match(prints).to_matrix())
    assert bool(scores.notes) == (change is reverse_angles)


@pytest.mark.parametrize("is_m1", [False, True])
def test_xyt_layouts_give_the_scores_of_the_same_minutiae(tmp_path, is_m1):
    prints = [replace(p, angle=p.angle // 2 * 2, minutia_type=0 * p.minutia_type) for p in PRINTS]
    for finger in prints:
        y, angle = (
            (finger.y, (finger.angle + 180) % 360 / 2) if is_m1 else (200 - finger.y, finger.angle)
        )
        rows = np.column_stack([finger.x, y, angle, np.rint(100 * finger.quality)])
        np.savetxt(tmp_path / f"{finger.name}.xyt", rows, "%d")
    assert np.array_equal(match_file(tmp_path).to_matrix(), match(prints).to_matrix())


def test_empty_or_short_xyt_file_is_a_failed_comparison(tmp_path):
    three_rows = "10 10 0\n90 20 200\n40 70 300\n"
    for name, text in {"a_1": three_rows, "a_2": three_rows, "b_1": "", "b_2": "5 6 7\n"}.items():
        write_file(tmp_path, text, f"{name}.xyt")
    assert np.isnan(match_file(tmp_path).to_matrix()).tolist() == [[0, 1], [1, 1]]
    write_file(tmp_path, three_rows + "1 2 x\n", "b_2.xyt")
    with pytest.raises(rc.InputError, match=r"b_2.xyt, line 4"):
        match_file(tmp_path)


@pytest.mark.parametrize(
    ("files", "subjects"),
    [
        ("101_1 101_2 102_1", "101 101 102"),
        ("ann_lee-f ann_lee-s", "ann_lee ann_lee"),
        ("figs_0/f0001_01 figs_0/s0001_01 figs_1/f0251_05", "0001 0001 0251"),
        ("ann/scan_1 ann/scan_2 bo/scan_1", "ann ann bo"),
        ("gallery/7 gallery/8 probes/7", "7 7 8"),
        ("gallery/7_1 probe/7_2", "7 7"),
        ("7_1.tif 7_2.tif 8_1.tif", "7 7 8"),
        ("session1/7 session1/8 session2/7", "7 7 8"),
        ("reference/7 reference/8 probe/7 probe2/7", "7 7 7 8"),
        ("DB1/7_1 DB1/8_1 DB2/7_1", "DB1/7 DB1/8 DB2/7"),
        ("1/L_1 1/L_2 1/R_1 2/L_1", "1/L 1/L 1/R 2/L"),
        ("ann/IMG_01 bo/IMG_02", "ann bo"),
        ("DB_7_1 DB_7_2 DB_8_1", "DB_7 DB_7 DB_8"),
        ("007_L0_0 007_L0_1 007_R1_0 008_L0_0", "007_L0 007_L0 007_R1 008_L0"),
        ("s0001_01 s0001_02 s0002_01", "s0001 s0001 s0002"),
        (
            "00002300_A_roll_01 00002300_A_roll_02 U/00002300_U_500_roll_01",
            "00002300/01 00002300/01 00002300/02",
        ),
    ],
)
def test_file_names_give_the_subjects(tmp_path, files, subjects):
    for name in [*files.split(), "._hidden"]:
        write_file(tmp_path, "1 2 3\n", f"{name}.xyt")
    assert sorted(finger.subject for finger in read_minutiae(tmp_path)[0]) == subjects.split()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("", "no .xyt"),
        ("a_1 b", "cannot tell"),
        ("a_1 a-1", "are both"),
        ("7_A_01 7_A_02 7_B_01 8_A_01", "which fields"),
        ("7_1_1 7_1_2 7_2_1 8_1_1", "which fields"),
        ("7_1_left 7_1_right 7_2_left 8_1_left", "which fields"),
        ("gallery/7_A_01 gallery/7_A_02 probe/7_B_01 probe/8_B_01", "which fields"),
        ("a/101_1 a/102_1 b/101_1", "same finger in every directory"),
        ("day1/7_1 day1/7_2 day1/8_1 day2/7_1", "a finger or an impression"),
        (" ".join(f"{parent}/00{n}" for parent in "ab" for n in range(5)), "either could be"),
    ],
)
def test_ambiguous_file_names_raise(tmp_path, files, message):
    for name in files.split():
        write_file(tmp_path, "1 2 3\n", f"{name}.xyt")
    with pytest.raises(rc.InputError, match=message) as error:
        read_minutiae(tmp_path)
    assert ("`name_pattern`" in str(error.value)) == bool(files)


def test_chapter_loads_user_prints_and_substitutes_for_scores(tmp_path):
    sample = load_fingers(str(write_file(tmp_path, format_table(synthetic_prints(25, 3)))), 20)
    assert [finger.impression for finger in sample.prints] == ["1", "2"] * 20
    assert not sample.is_substitute
    rc.write_scores(match(PRINTS), tmp_path / "scores.csv")
    assert load_fingers(str(tmp_path / "scores.csv")).is_substitute
    assert load_fingers("bssr1/face-C").is_substitute


def test_sd4_cache_is_keyed_by_the_minutiae(tmp_path, monkeypatch):
    monkeypatch.setenv("RANKCAST_DATA", str(tmp_path))
    monkeypatch.setenv("RANKCAST_CACHE", str(tmp_path / "cache"))
    for seed in (1, 2):
        prints = synthetic_prints(8, seed=seed)
        write_file(tmp_path, format_table(prints), "sd4/minutiae.csv.gz")
        clean = sd4.load_scores().to_matrix()
        assert np.array_equal(clean, compare(prints[1::2], prints[::2]))
    mixed, distorted = sd4.load_two_quality_scores(g=0.3)
    is_unchanged = mixed.to_matrix() == clean
    assert distorted.sum() == 4
    assert is_unchanged[np.ix_(~distorted, ~distorted)].all()
    assert not is_unchanged.diagonal()[distorted].any()

    monkeypatch.setattr(rc.fingerprints, "match", lambda _: 1 / 0)
    assert np.array_equal(sd4.load_scores().to_matrix(), clean)
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(ZeroDivisionError):
        sd4.load_scores()


def write_xyt_files(directory, prints, names, full_turn=360, scale=1):
    for finger, name in zip(prints, names, strict=True):
        rows = np.column_stack([finger.x, -finger.y, finger.angle]) * [
            scale,
            scale,
            full_turn / 360,
        ]
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(directory / f"{name}.xyt", rows.round(9), "%.10g")


@pytest.mark.parametrize("full_turn", [2 * np.pi, 32, 64, 256, 1, 1000])
def test_xyt_angle_unit_is_inferred_or_requested(tmp_path, full_turn):
    write_xyt_files(tmp_path, PRINTS, [finger.name for finger in PRINTS], full_turn)
    is_unknown_unit = full_turn in (1, 1000)
    if is_unknown_unit:
        with pytest.raises(rc.InputError, match="`full_turn`"):
            read_minutiae(tmp_path)
    prints, _ = read_minutiae(tmp_path, full_turn=full_turn if is_unknown_unit else None)
    assert np.allclose(prints[0].angle, PRINTS[0].angle)


def test_sd302_names_give_each_print_its_resolution(tmp_path):
    write_xyt_files(tmp_path, PRINTS[:1], ["00002300_U_1000_roll_01"], scale=2)
    write_xyt_files(tmp_path, PRINTS[:1], ["00002300_V_500_roll_01"])
    assert all(np.array_equal(finger.x, PRINTS[0].x) for finger in read_minutiae(tmp_path)[0])
    assert np.array_equal(read_minutiae(tmp_path, dpi=500)[0][0].x, 2 * PRINTS[0].x)


def test_socofing_enrols_the_unaltered_print(tmp_path):
    fingers = [f"{n}__F_{hand}_index_finger" for n in (1, 2, 3) for hand in ("Left", "Right")]
    versions = "Real/{}.BMP", "Altered/Altered-Easy/{}_CR", "Altered/Altered-Hard/{}_CR"
    write_xyt_files(tmp_path, PRINTS, [path.format(name) for name in fingers for path in versions])
    scores = match_file(tmp_path)
    untyped = [Print.of(finger.x, finger.y, finger.angle) for finger in PRINTS]
    assert scores.subjects[:2].tolist() == ["1/Left/index", "1/Right/index"]
    assert np.array_equal(scores.to_matrix()[0], compare(untyped[1:2], untyped[::3])[0])


@pytest.mark.parametrize(
    "pattern",
    [
        "{subject}_{impression}_{finger}",
        "{subject}_*_{finger}.xyt",
        "scans/{subject}_{device}_{position}",
        r"(?P<subject>\d+)_(?P<impression>.)_(?P<finger>\d+)",
    ],
)
def test_name_pattern_resolves_ambiguous_names(tmp_path, capsys, pattern):
    names = [f"scans/{n}_{device}_0{finger}" for n in "789" for finger in "12" for device in "ABC"]
    write_xyt_files(tmp_path, PRINTS, names)
    arguments = ["match", str(tmp_path), "--out", str(tmp_path / "scores.npz")]
    assert main(arguments) == 2
    assert "--name-pattern" in capsys.readouterr().err
    assert main([*arguments, "--name-pattern", pattern]) == 0
    scores = rc.read_scores(tmp_path / "scores.npz")
    assert scores.gallery_ids.tolist() == ["7/01", "7/02", "8/01", "8/02", "9/01", "9/02"]
    assert scores.probe_count == 12


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{subject}-{impression}", "7_A.xyt does not match"),
        ("{person}_{impression}", "needs a subject field"),
        ("(?P<subject>", "is invalid"),
        ("{subject}_{dpi}", 'expected a dpi, but got "A"'),
    ],
)
def test_invalid_name_pattern_raises(tmp_path, pattern, message):
    write_file(tmp_path, "1 2 3\n", "7_A.xyt")
    with pytest.raises(rc.InputError, match=message):
        read_minutiae(tmp_path, name_pattern=pattern)


@pytest.mark.parametrize("seed", range(3))
def test_clockwise_angles_are_not_missed_on_poor_prints(seed):
    prints, _ = distort_share(synthetic_prints(60, seed=seed), 1, 0.2, seed=seed)
    prints = [
        Print.of(p.x, p.y, p.angle, subject=p.subject, impression=p.impression) for p in prints
    ]
    assert not has_clockwise_angles(prints)
    assert has_clockwise_angles(list(map(reverse_angles, prints)))
