# pip builds these, through setup.py.
EXTRA_DIST += MANIFEST.in pyproject.toml setup.py bindings/python/check \
	$(srcdir)/bindings/python/tests/*.py \
	$(srcdir)/bindings/python/native/*.[ch] \
	$(srcdir)/bindings/python/trivet/*.py $(srcdir)/bindings/python/trivet/*/*.py \
	bindings/python/trivet/_native.pyi \
	bindings/python/trivet/py.typed

EXTRA_DIST += examples/recommender/README.md examples/recommender/ratings.py \
	examples/recommender/recommend.py
