from pdx.system import zone


def test_the_local_zone_follows_each_change_of_tz(monkeypatch, capsys):
    for value, name in (
        ("Asia/Tokyo", "Asia/Tokyo"),
        (":Europe/Paris", "Europe/Paris"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", None),
        ("../nowhere", None),
        ("EST5EDT", "EST5EDT"),
    ):
        monkeypatch.setenv("TZ", value)
        assert zone.here() == name
    assert capsys.readouterr().err == ""


def test_a_city_names_its_zone():
    assert zone.named("new york") == "America/New_York"
