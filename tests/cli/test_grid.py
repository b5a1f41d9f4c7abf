"""trivet grid, against NumPy and the ARC tasks."""

import json
import os

import numpy as np
import pytest

TABLE = np.array([3, 0, 200, 1, *range(4, 256)])
ARC = {
    "ed36ccf7": "rot90",
    "3c9b0459": "rot180",
    "67a3c6ac": "fliplr",
    "74dd1130": "transpose",
    "0d3d703e": "recolour:0:5:6:4:3:1:2:7:9:8",
}


def neighbours(grid):
    around = np.pad(grid, 1) != 0
    return around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:]


STEPS = {
    "rot90": np.rot90,
    "rot180": lambda grid: np.rot90(grid, 2),
    "rot270": lambda grid: np.rot90(grid, 3),
    "rot90:-5": lambda grid: np.rot90(grid, -5),
    "flipud": np.flipud,
    "fliplr": np.fliplr,
    "transpose": np.transpose,
    "gt:0": lambda grid: grid > 0,
    "gt:5": lambda grid: grid > 5,
    "recolour:3:0:200:1": TABLE.take,
    "recolour:0=3:3=1:1=0:2=200": TABLE.take,
    "neighbours": neighbours,
}


def by_numpy(steps, grid):
    for step in steps:
        grid = STEPS[step](grid).astype(int)
    return grid.tolist()


def results(trivet, steps, content, *more):
    trivet.write("grids.json", content if isinstance(content, bytes | str) else json.dumps(content))
    return json.loads(trivet.ok(f"grid --steps {steps} grids.json", *more).stdout)


def mixed_grids(random):
    shapes = [(1, 1), (1, 30), (30, 1), (2, 0), *random.integers(1, 31, (20, 2))]
    return [
        random.integers(0, random.choice([10, 256]), shape) * (random.random(shape) < 0.3)
        for shape in shapes
    ]


@pytest.mark.parametrize("step", STEPS)
def test_each_step_is_numpys(trivet, random, step):
    grids = mixed_grids(random)
    found = results(trivet, step, [grid.tolist() for grid in grids])
    assert found == [by_numpy([step], grid) for grid in grids]


def test_pipelines_are_numpys(trivet, random, backend):
    grids = mixed_grids(random)
    for steps in [["rot90", "flipud", "gt:5"], [*random.permutation(list(STEPS)), "neighbours"]]:
        found = results(trivet, ",".join(steps), [grid.tolist() for grid in grids], backend)
        assert found == [by_numpy(steps, grid) for grid in grids]


def pairs_of(public_data, name):
    task = json.loads((public_data / "grids" / f"{name}.json").read_text())
    return task["train"] + task["test"]


@pytest.mark.parametrize("name", ARC)
def test_an_arc_task_alone_and_in_a_batch_of_mixed_shapes(trivet, public_data, backend, name):
    outputs = [pair["output"] for pair in pairs_of(public_data, name)]
    done = trivet.ok(f"grid --steps {ARC[name]}", public_data / "grids" / f"{name}.json", backend)
    assert json.loads(done.stdout) == outputs
    assert f"match {len(outputs)} of {len(outputs)} outputs" in done.stderr
    assert f"ran on {backend.split('=')[1]}" in done.stderr
    batch = [(task, pair["input"]) for task in ARC for pair in pairs_of(public_data, task)]
    assert len({np.shape(grid) for _, grid in batch}) > 1
    found = results(trivet, ARC[name], [grid for _, grid in batch], backend)
    assert [grid for (task, _), grid in zip(batch, found, strict=True) if task == name] == outputs


def test_a_task_gives_its_training_inputs_first_and_counts_its_matches(trivet):
    train = [{"input": [[1, 2]], "output": [[2, 1]]}, {"output": [[4], [3]], "input": [[3, 4]]}]
    trivet.write("task", json.dumps({"name": "x", "test": [{"input": [[5, 6]]}], "train": train}))
    done = trivet.ok("grid --steps fliplr task")
    assert json.loads(done.stdout) == [[[2, 1]], [[4, 3]], [[6, 5]]]
    assert "match 1 of 2 outputs" in done.stderr


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("[]", "[]\n"),
        ("[[],[[]],[[7]]]", "[[],\n [],\n [[7]]]\n"),
        ("[[1,20],[100,255]]", "[[1,100],[20,255]]\n"),
        ("[[1,2]]\r\n\r\n[[[3]],[[4,5]]]\n", "[[1],[2]]\n[[[3]],[[4],[5]]]\n"),
        ('{"test":[{"input":[[1]]}]}\n\ufeff[[2]]', "[[[1]]]\n[[2]]\n"),
    ],
)
def test_the_output_has_the_inputs_form(trivet, given, printed):
    assert trivet.ok("grid --steps transpose -", input=given.encode()).stdout.decode() == printed


def test_json_is_an_object_for_each_grid(trivet):
    found = trivet.answers("grid --steps fliplr -", input=b"[[[1,2]],[[3]]]")
    assert found == [{"grid": 0, "cells": [[2, 1]]}, {"grid": 1, "cells": [[3]]}]


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps([[[1, 0], [0, 0]]], indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps([np.array([[1.0, 0], [-0.0, 0]]).tolist()]),
        json.dumps([[[True, False], [False, False]]]),
        "[[[1e0, 0,], [0, 0],],]",
    ],
)
def test_files_as_people_save_them(trivet, saved):
    assert results(trivet, "rot90", saved) == [[[0, 0], [1, 0]]]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (" \n", "the file is empty"),
        ("[[[1]],\n[[1,2],[3]]]", "line 2: grid 1: row 1 has length 1, but row 0 has length 2"),
        ("[[[1],[256]]]", "grid 0, row 1, column 0: 256 is not a whole number from 0 to 255"),
        *[
            (f"[[[0,{cell}]]]", f"column 1: {cell} is not")
            for cell in ["-1", "1.5", "1e999", "NaN", "0x1", "null", "[1]"]
        ],
        ('[[["1"]]]', '"1" is text'),
        ('{"test":[],}', "expected near '}'"),
        ("[1,2]", "expected an array of rows"),
        ("[[[1]],[1]]", "grid 1: expected a row"),
        ("[[1 2]\n [3 4]]", "expected ',' or ']', and found: 2]"),
        ("[[1,,2]]", "expected a cell"),
        ("[[1]],[[2]]", "another array"),
        ("[[[1,2", "cut off"),
        ("[[1,\0]]", "zero byte"),
        ("[[1]]".encode("utf-16"), "UTF-16"),
        ('{"grids":[[[1]]]}', '"train" or "test"'),
        ('{"train":{}}', "not an array"),
        ('{"train":[{"output":[[1]]}]}', "no train[0].input"),
        ('{"test":[{"input":[[1]],"output":[[1],[]]}]}', "test[0].output: row 1"),
        ('{"test":[],\n"test":[]}', "line 2: duplicate"),
        ('{"train":[{"input":[[1', "cut off"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(trivet, content, phrase):
    trivet.write("bad", content)
    trivet.refuses("grid --steps rot90 bad", "bad: ", phrase)


def test_limits(trivet):
    assert results(trivet, "rot90", [[255]] * 1024) == [[255] * 1024]
    for content, phrase in [
        (json.dumps([[0]] * 1025), "more rows than the limit of 1024"),
        (json.dumps([[0] * 1025]), "more columns than the limit of 1024"),
        ("[" + "[]," * 2**22 + "[]]", "more grids than the limit of 4194304"),
        ('{"train":' + " " * 2**22 + "[]}", "limit of 4 MiB"),
    ]:
        trivet.write("big", content)
        trivet.refuses("grid --steps rot90 big", phrase)
    os.truncate("big", 2**28 + 1)
    trivet.refuses("grid --steps rot90 big", "limit of 256 MiB")


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("grid a", "--steps is missing"),
        ("grid --steps= a", "no step"),
        ("grid --steps rot90", "GRIDS.json is missing"),
        ("grid --steps rot90,flip a", 'step 2, "flip": there is no such step'),
    ],
)
def test_wrong_usage(trivet, line, phrase):
    trivet.refuses(line, phrase, status=2)
