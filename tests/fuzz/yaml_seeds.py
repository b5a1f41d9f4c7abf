from pathlib import Path

SEEDS = [
    'routes:\n- name: a\n  score_threshold: .3\n  utterances: [yes, 42, "x\\ty"]\n',
    "d: &d {capacity: 1}\ns: &s [a b]\nagents:\n"
    "  - <<: [*d, {tags: [t]}]\n    name: a\n    text: *s\n---\n",
    "nlu:\n- intent: a\n  examples: |\n    - to [Paris](city)\n    - b\n",
    "oak: [1, 0.5]\nelm: [~, 2]\n",
]

for number, seed in enumerate(SEEDS):
    for kind in range(6):
        Path(f"seed-{number}-{kind}").write_bytes(bytes([kind]) + seed.encode())
