"""Three rows, as Trivet's own records with each kind of identity."""

WORDS = ["crème", "oak", "pier"]
VECTORS = [[1.0, 0.0, 0.0], [0.6, 0.8, 0.0], [0.0, 0.0, 2.0]]
PAIRS = list(zip(WORDS, VECTORS, strict=True))

NUMBERED = [{"embedding": vector} for vector in VECTORS]
NAMED = [{"name": word, "embedding": vector} for word, vector in PAIRS]
WITH_IDS = [{"id": word, "embedding": vector} for word, vector in PAIRS]
