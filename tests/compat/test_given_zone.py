from pdx.system import zone


def test_the_local_zone_is_found_by_name(tmp_path):
    assert zone.local({}, tmp_path) == "UTC"
    real = tmp_path / "zoneinfo.default/Asia/Tokyo"
    real.parent.mkdir(parents=True)
    real.touch()
    (tmp_path / "localtime").symlink_to(real)
    assert zone.local({}, tmp_path) == "Asia/Tokyo"
    assert zone.local({"TZ": ":Europe/Paris"}, tmp_path) == "Europe/Paris"
    assert zone.local({"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}, tmp_path) is None
