import os
import stat

import pytest
from model_builders import make_model, make_tree

import bosky

MODEL = make_model(make_tree(1.0))
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failed_save_keeps_the_earlier_file_and_leaves_nothing(
    step, error, tmp_path, monkeypatch
):
    def fail(*_):
        raise error

    path = tmp_path / "model.bosky"
    path.write_text("earlier")
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(error):
        MODEL.save(path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_permissions(tmp_path):
    path = tmp_path / "model.bosky"
    previous = os.umask(0o027)
    try:
        MODEL.save(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o604)
        MODEL.save(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o604
    finally:
        os.umask(previous)
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_a_link_is_followed(tmp_path):
    link, target = tmp_path / "latest.bosky", tmp_path / "first.bosky"
    link.symlink_to(target.name)
    for model in (make_model(), MODEL):  # The link dangles at first.
        model.save(link)
        assert link.is_symlink()
        assert bosky.load(target).n_trees == model.n_trees


@posix_only
@pytest.mark.parametrize("make", ["mkdir", "mkfifo"])
def test_only_regular_files_are_replaced(make, tmp_path):
    getattr(os, make)(tmp_path / "special")
    with pytest.raises(ValueError, match="special: it is not a regular file"):
        MODEL.save(tmp_path / "special")


def test_a_missing_folder_is_reported_by_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError, match="model.bosky"):
        MODEL.save(tmp_path / "absent" / "model.bosky")
