import json

from pdx.system.log import RotatingLog, records


def line(number):
    return json.dumps({"ts": "2026-01-01T00:00:00.000Z", "msg": number})


def messages(path):
    return [json.loads(text)["msg"] for _, text in records(path)]


def test_rotation_bounds_the_log_and_keeps_its_end(tmp_path):
    log = RotatingLog(tmp_path / "pdx.jsonl", max_bytes=200)
    for number in range(100):
        log.write(line(number))
    kept = messages(tmp_path / "pdx.jsonl")
    assert kept == list(range(kept[0], 100))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 4 * 250


def test_a_record_cut_short_by_a_full_disk_does_not_spoil_the_next(tmp_path):
    path = tmp_path / "pdx.jsonl"
    path.write_text(line(1) + "\n" + line(2)[:20])
    RotatingLog(path).write(line(3))
    assert messages(path) == [1, 3]
