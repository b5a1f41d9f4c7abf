import pytest
import tiny_encoders

pytest.register_assert_rewrite("folders")


@pytest.fixture
def folder(tmp_path):
    return tiny_encoders.write(tmp_path / "model")
