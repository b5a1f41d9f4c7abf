"""Small tokenizer.json files, with random choices of every supported part."""

import base64
import random
import struct
from collections import Counter

from varied_texts import SENTENCES, SPECIALS

REPLACEMENTS = {
    **dict.fromkeys("\t\n\r\xa0\u3000▁", " "),
    **dict.fromkeys("\x01\x7f\ufeff", ""),
    **dict(zip("ﬁª²…¨©", ["fi", "a", "2", "...", " \u0308", "(c)"], strict=True)),
    "e\u0301": "é",
    "\u1161": "V",
    "क": "K",
    "\u0301\u0323": "*",
    "😀": ":)",
}


def charsmap(replacements):
    """SentencePiece's double array, with each node at the first base where it fits."""
    units, bases, strings = {0: 0}, set(), bytearray()

    def place(index, entries):
        labels = sorted({key[0] if key else 0 for key in entries})
        base = 1
        while base in bases or any(base ^ label in units for label in labels):
            base += 1
        bases.add(base)
        units[index] |= (index ^ base) << 10 | (b"" in entries) << 8
        units.update({base ^ label: label for label in labels})
        if b"" in entries:
            units[base] = 1 << 31 | len(strings)
            strings.extend(entries[b""] + b"\0")
        for label in filter(None, labels):
            place(base ^ label, {k[1:]: v for k, v in entries.items() if k[:1] == bytes([label])})

    place(0, {key.encode(): value.encode() for key, value in replacements.items()})
    trie = [units.get(index, 0) for index in range((max(units) | 255) + 1)]
    packed = struct.pack(f"<{len(trie) + 1}I", 4 * len(trie), *trie) + strings
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(packed).decode()}


def flags(draw, names):
    return {name: draw.random() < 0.5 for name in names.split()}


def normaliser_steps(draw):
    """One of each kind."""
    plain = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents"]
    bert = flags(draw, "clean_text handle_chinese_chars lowercase")
    patterns = [
        {"String": draw.choice(["a", "  ", "00", "é", "e w"])},
        {"Regex": draw.choice([" +", " {2,}"])},
        {"Regex": draw.choice([r"\s+", r"\s{2,}"])},
    ]
    return [
        *({"type": name} for name in plain),
        {"type": "BertNormalizer", "strip_accents": draw.choice([None, True, False]), **bert},
        {"type": "Strip", **flags(draw, "strip_left strip_right")},
        *({"type": "Replace", "pattern": p, "content": draw.choice(" ▁x")} for p in patterns),
        charsmap(REPLACEMENTS),
    ]


def splitter(draw):
    plain = [{"type": name} for name in ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"]]
    scheme = {"prepend_scheme": draw.choice(["always", "first", "never"]), **flags(draw, "split")}
    spelling = scheme if draw.random() < 0.7 else {"add_prefix_space": True}
    metaspace = {"type": "Metaspace", "replacement": draw.choice("▁▁▁_"), **spelling}
    steps = draw.sample([*plain, metaspace], draw.randint(1, 3))
    return draw.choice(
        [None, metaspace, *plain, *[{"type": "Sequence", "pretokenizers": steps}] * 3]
    )


def model(draw, texts, size):
    """Its pieces are the texts' commonest characters, and runs of them."""
    text = "".join(texts)
    text += text.lower() + text.replace(" ", "▁")
    pieces = [char for char, _ in Counter(text).most_common(size)]
    for start in draw.choices(range(len(text)), k=size):
        pieces.append(text[start : start + draw.randint(2, 6)])
    pieces = ["<unk>", "<s>", "</s>", *pieces, "00", "000"]
    if draw.random() < 0.5:
        # The scores have few values, so that paths tie.
        scores = [-draw.uniform(1, 12) for _ in range(6)]
        return {"type": "Unigram", "unk_id": 0, "vocab": [[p, draw.choice(scores)] for p in pieces]}
    lead = draw.choice(["##", "##", "", "→"])
    pieces = dict.fromkeys(pieces + [lead + piece for piece in pieces[3:] if draw.random() < 0.95])
    return {
        "type": "WordPiece",
        "unk_token": "<unk>",
        "continuing_subword_prefix": lead,
        "max_input_chars_per_word": draw.choice([8, 100]),
        "vocab": {piece: index for index, piece in enumerate(pieces)},
    }


def marks(draw):
    ends = {"cls": ["<s>", 1], "sep": ["</s>", 2]}
    text = {"Sequence": {"id": "A", "type_id": 0}}
    single = [{"SpecialToken": {"id": "m", "type_id": 0}}] * draw.randint(0, 2)
    single.insert(draw.randint(0, len(single)), text)
    tokens = {"m": {"id": "m", "ids": [2, 1], "tokens": ["</s>", "<s>"]}}
    return draw.choice(
        [
            None,
            {"type": "BertProcessing", **ends},
            {"type": "RobertaProcessing", **ends, "trim_offsets": True, "add_prefix_space": True},
            {"type": "TemplateProcessing", "single": single, "pair": [], "special_tokens": tokens},
        ]
    )


def small_tokeniser(seed, texts=SENTENCES, size=400):
    """The seed's remainder picks one step of the normaliser, so 12 seeds in a row try them all."""
    draw = random.Random(seed)
    kinds = normaliser_steps(draw)
    steps = [kinds[seed % len(kinds)], *draw.sample(kinds[:-1], draw.randint(0, 2))]
    draw.shuffle(steps)
    contents = draw.sample([*SPECIALS[:5], *SPECIALS[7:11], "<s", "I", "for", "Où", "é", "a b"], 6)
    settings = "single_word lstrip rstrip normalized special"
    return {
        "version": "1.0",
        "added_tokens": [{"id": 0, "content": c, **flags(draw, settings)} for c in contents],
        "normalizer": {"type": "Sequence", "normalizers": steps} if steps[1:] else steps[0],
        "pre_tokenizer": splitter(draw),
        "post_processor": marks(draw),
        "model": model(draw, texts, size),
    }
