from pdx.store import transfer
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


def test_a_restore_does_not_remove_the_copy_that_it_was_given(tmp_path):
    store = fresh_store(tmp_path)
    transfer.backup(store, tmp_path / "mine.sqlite")
    oldest, *_ = [transfer.restore(tmp_path / "mine.sqlite", store.path) for _ in range(5)]
    transfer.restore(oldest, store.path)
    assert oldest.exists()
