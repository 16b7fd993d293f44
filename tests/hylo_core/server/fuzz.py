"""Coverage-guided fuzzing of the decoder and the dispatcher. It needs `pip install atheris`.

    python -m tests.hylo_core.server.fuzz -max_total_time=180

An input's first byte says how the rest is sent. A finding is saved in the working directory.
"""

import contextlib
import hashlib
import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hylo_core"]):
    from hylo_core.formats import codec
    from hylo_core.protocol import json_form
    from tests.hylo_core.server import properties

TEXT, FRAME, HEADER, SNAPSHOT, STREAM = KINDS = range(5)
GOOD = properties.good_requests()
LIMITS = ["-timeout=10", "-rss_limit_mb=2048", "-max_len=8192", "-print_final_stats=1"]


def try_input(data):
    kind, data = sum(data[:1]) % len(KINDS), data[1:]
    if kind == TEXT:
        line = data.decode(errors="replace")
        with contextlib.suppress(ValueError, RecursionError):  # the limit on nesting comes first
            json_form.from_json(json.loads(line))
        properties.check_answer(line)
    elif kind == SNAPSHOT:  # with a true checksum, as anyone can make one
        blob = GOOD["restore"]["blob"][:10] + hashlib.sha256(data).digest() + data
        properties.check_answer(properties.text("restore", blob=blob))
    elif kind == STREAM:
        properties.read_stream(data)
    else:
        if kind == HEADER:  # its length is kept right as it changes
            header, _, buffers = data.partition(b"\n")
            data = len(header).to_bytes(4, "little") + header + buffers
        properties.check_frame(data)
        properties.check_answer(data)


def seeds():
    yield SNAPSHOT, GOOD["restore"]["blob"][42:]
    yield STREAM, b"{}\n\0\2\0\0\0{}"
    for method, arguments in GOOD.items():
        frame = codec.pack({"method": method, **arguments})
        end = 4 + int.from_bytes(frame[:4], "little")
        yield TEXT, properties.text(method, **arguments).encode()
        yield FRAME, frame
        yield HEADER, frame[4:end] + b"\n" + frame[end:]


if __name__ == "__main__":
    corpus = tempfile.mkdtemp(prefix="hylo-corpus-")
    for index, (kind, data) in enumerate(seeds()):
        Path(corpus, str(index)).write_bytes(bytes([kind]) + data)
    atheris.Setup([sys.argv[0], corpus, *LIMITS, *sys.argv[1:]], try_input)
    atheris.Fuzz()
