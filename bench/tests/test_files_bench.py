import pytest

from bench import files


@pytest.mark.filterwarnings("ignore::trivet.FileNote")
def test_every_reader_is_right_and_a_wrong_one_is_noticed(tmp_path):
    for case in files.write_cases(tmp_path, 5, 9):
        for read in (files.read_with_trivet, *case.peers.values()):
            assert files.best_seconds(read, case, 1) > 0
    with pytest.raises(SystemExit, match="other vectors"):
        files.best_seconds(lambda path: files.read_with_trivet(path)[::-1], case, 1)
