"""Random texts that try a tokeniser hard."""

import random
import unicodedata

SENTENCES = [
    "I was charged twice for my subscription, and I'd like a refund. It's $1,000.00 (100%)!",
    "Où est passée la crème brûlée? Größe STRAẞE İstanbul ıslak Ǆungla Ångström naïve façade",
    "Tiếng Việt có nhiều dấu, ΟΔΥΣΣΕΥΣ ἐν ἀρχῇ ᾯ, Съешь ещё этих мягких булок, Ёжик Їжак",
    "今天天气很好，我们去公园散步吧。東京タワーへ行きましょう、ｶﾞｷﾞｸﾞ ﾊﾟﾝ がぎぐ 𠮷野家 塚",
    "안녕하세요 한국어 문장입니다 각 ㄱㅏ ㈜ \u1100\u1161\u11a8 가\u11a7",
    "สวัสดีครับ วันนี้อากาศดีมาก น้ำ ทำงาน ພາສາລາວ ភាសាខ្មែរ မြန်မာ བོད་སྐད་ \u0f73",
    "مَرْحَبًا بالعالم ﷺ ﻻ \u0600١٢٣ שָׁלוֹם עוֹלָם می\u200cخواهم",
    "नमस्ते दुनिया क्षत्रिय क़ি কো ক্\u200dষ தமிழ் கொ ಕನ್ನಡ മലയാളം ൎക",
    "😀 👍🏽 👨\u200d👩\u200d👧 🇬🇧🇫🇷 ❤\ufe0f 1\ufe0f\u20e3 ©\u200d© ™\ufe0f 🫨 🏳\ufe0f\u200d🌈",
    "for (int i = 0; i < n; ++i) { x[i] += *p->q; } // TODO\r\n\tdef f(_a): return a**2 ## b",
    "https://example.com/a?b=c&d=%20#e me@example.org C:\\Users\\x 2024-01-02T03:04:05Z 0000000",
    "ﬁne ½ x² Ⅻ ① ＦＵＬＬ 𝐛𝐨𝐥𝐝 … — “quoted” «a» ´ ¨ ª\u0301 Å Ω ℃ ▁ ▁▁word",
]
WORDS = [word for sentence in SENTENCES for word in sentence.split(" ")]
SPECIALS = [
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "[UNK]",
    "[PAD]",
    "[mask]",
    "[CLS",
    "<s>",
    "</s>",
    "<mask>",
    "<unk>",
    "<UNK>",
    "<pad>",
    "<s",
]
SPACES = [*"     \t\n\r\v\f\x1c\x85\xa0\u1680\u2003\u2028\u202f\u3000", "\r\n", "  ", "   "]
CONTROLS = "\0\x01\x1b\x7f\x9f\xad\u200b\u200c\u200d\u200e\u2060\ufeff\ufffd\ue000\U000e0001"
# Planes 4 to 13 are empty.
CODES = [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE1000)]
MARKS = [chr(code) for code in CODES if unicodedata.category(chr(code))[0] == "M"]
COMPOSITES = [chr(code) for code in CODES if unicodedata.decomposition(chr(code))]
# Something of each kind that the rules for graphemes name.
JOINERS = "a©ª²\u0301\u0323\u200d\u200c\u0600\u0903क\u094d\u093c\u1100\u1161\u11a8가각😀🇬\r\n"


def fragment(draw, extras):
    def some(items, most):
        return "".join(draw.choices(items, k=draw.randint(1, most)))

    def neighbours():
        first = draw.randrange(len(CODES) if draw.random() < 0.4 else 0x3400)
        return some([chr(code) for code in CODES[first : first + 48]], 8)

    word = draw.choice(WORDS)
    kinds = [
        (24, lambda: word),
        (8, lambda: draw.choice(extras)),
        (4, lambda: draw.choice([str.upper, str.title, str.swapcase])(word)),
        (4, lambda: unicodedata.normalize(draw.choice(["NFD", "NFKD"]), word)),
        (2, lambda: draw.choice(SENTENCES)),
        (4, lambda: draw.choice(SPECIALS)),
        (4, lambda: some(SPACES, 4)),
        (3, lambda: some(CONTROLS, 2)),
        (3, lambda: word[:2] + some(MARKS, 4)),
        (3, lambda: unicodedata.normalize("NFD", some(COMPOSITES, 3)) + some(COMPOSITES, 2)),
        (4, lambda: some(JOINERS, 6)),
        (6, neighbours),
        (3, lambda: some([chr(code) for code in range(128)], 10)),
        (1, lambda: draw.choice(word) * draw.randint(2, 40)),
        (0.3, lambda: (word * 101)[: draw.choice([99, 100, 101, 300])]),
    ]
    weights, makers = zip(*kinds, strict=True)
    return draw.choices(makers, weights)[0]()


def varied_texts(count, seed, extras=WORDS):
    """Most are short, and one in 200 has hundreds of words. `extras` are more words to use."""
    draw = random.Random(seed)
    texts = []
    for _ in range(count):
        length = draw.randint(200, 900) if draw.random() < 0.005 else draw.randint(1, 12)
        gaps = draw.choice([[" "], [" ", " ", ""], [""], [*SPACES, ""]])
        parts = [fragment(draw, extras) + draw.choice(gaps) for _ in range(length - 1)]
        texts.append("".join(parts) + fragment(draw, extras))
    return texts
