from pdx.store.maintenance import copies
from tests.support.store import fresh_store


def test_the_boxs_own_copies_are_bounded_and_a_persons_are_never_removed(tmp_path):
    store = fresh_store(tmp_path)
    made = []
    for _ in range(12):
        made.append(copies.backup_name(store.path, "replaced"))
        made[-1].touch()
    folder = made[0].parent
    theirs = [folder / f"{name}.sqlite" for name in ("mine-before-reset", "pithos-1-replaced")]
    for file in theirs:
        file.touch()

    before_reset = copies.back_up_before_reset(store.path)

    assert set(folder.iterdir()) == {*made[-5:], *theirs, before_reset}
