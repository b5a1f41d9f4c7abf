import pytest


@pytest.fixture
def model(trivet, tiny_encoder):
    return tiny_encoder(trivet.folder / "model")


@pytest.fixture
def saved(trivet):
    """Saves a file as a table or a roster. Equal bytes mean equal ids, names, tags and numbers."""

    def save(option, name, content, *more):
        trivet.write(name, content)
        result = trivet.ok(f"save {option} {name} --output -", *more)
        return result.stdout, [line for line in result.stderr.splitlines() if name in line]

    return save


@pytest.fixture
def same_table(saved):
    """Checks that a file gives the table of these records, with at most a note. Returns that."""

    def check(name, content, records, *more):
        table, told = saved("--table", name, content, *more)
        assert table == saved("--table", "expected.jsonl", records)[0]
        assert len(told) <= 1
        assert all(line.startswith("trivet: note: ") for line in told)
        return "".join(told)

    return check
