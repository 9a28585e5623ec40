import hashlib

import pytest

from govern.sources.digests import digest_data, digest_data_file


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_a_crlf_checkout_is_the_same_source():
    assert digest_data(b"id\r\n1\r\n", "A.CSV") == digest_data(b"id\n1\n", "a.csv") == sha256(b"id\n1\n")


@pytest.mark.parametrize("offset", [-2, -1, 0])
def test_a_line_end_may_straddle_two_reads(tmp_path, offset):
    start = b"a" * (2**20 + offset)
    (tmp_path / "file").write_bytes(start + b"\r\nb\rc\r")
    assert digest_data_file(tmp_path / "file", "a.jsonl") == sha256(start + b"\nb\rc\r")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.parquet", b"\r\n"),
        ("a.csv.gz", b"\r\n"),
        ("a.eval", b"\r\n"),
        ("a.csv", "\u0a0d".encode("utf-16")),
    ],
)
def test_other_files_are_hashed_as_they_are(name, data):
    assert b"\r\n" in data
    assert digest_data(data, name) == sha256(data)
