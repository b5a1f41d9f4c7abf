from pathlib import Path

SEEDS = [
    "2 2\ncrème 1.0 -.5 \noak 1e3 nan\n",
    "the 0.1 0.2\n, 0.3 0.4\n. . . 0.5 0.6\n",
    "# x y\n1 2\r3 4\r",
    '\ufeffhello, world\r\n\r\n[urgent] call\n{"text":"a"}\n',
]

for number, seed in enumerate(SEEDS):
    for kind in range(6):
        Path(f"seed-{number}-{kind}").write_bytes(bytes([kind]) + seed.encode())
