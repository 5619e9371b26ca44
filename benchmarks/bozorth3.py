"""Run in the peers' environment: NIST's Bozorth3 on the prints in a JSON file.

The file holds probes and gallery, each a list of prints as rows of x, y, angle, type and quality.
Only the comparisons are timed.
"""

import json
import struct
import sys
import time

import nbis


def encode_template(rows):
    """Return the minutiae in `rows` as the ISO 19794-2 record that nbis-py reads."""
    body = b"".join(
        struct.pack(
            ">HHBB",
            (1 if minutia_type > 0 else 2) << 14 | int(x),
            int(y),
            int(angle * 256 / 360),
            int(63 * quality),
        )
        for x, y, angle, minutia_type, quality in rows
    )
    width, height = (int(max(row[axis] for row in rows)) + 1 for axis in (0, 1))
    header = struct.pack(">8sI2xHH7xB", b"FMR\0 20\0", 26 + len(body), width, height, len(rows))
    return header + body


settings = nbis.NbisExtractorSettings(
    min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
)
load_template = nbis.new_nbis_extractor(settings).load_iso_19794_2_2005
with open(sys.argv[1]) as file:
    probes, gallery = (
        [load_template(encode_template(rows)) for rows in prints] for prints in json.load(file)
    )
start, cpu_start = time.perf_counter(), time.process_time()
scores = [[probe.compare(reference) for reference in gallery] for probe in probes]
print(json.dumps([time.perf_counter() - start, time.process_time() - cpu_start, scores]))
