trivet_SOURCES += cli/commands/report.c $(report_sources)
nodist_trivet_SOURCES = report_style.c
report_sources = \
	cli/report/comparison.c cli/report/comparison.h \
	cli/report/document.c cli/report/document.h \
	cli/report/json_file.c cli/report/json_file.h \
	cli/report/run.c cli/report/run.h \
	cli/report/verdicts.c cli/report/verdicts.h \
	cli/report/wording.c cli/report/wording.h \
	cli/report/render/axis.c cli/report/render/axis.h \
	cli/report/render/csv.c \
	cli/report/render/html.c cli/report/render/html.h \
	cli/report/render/html_charts.c \
	cli/report/render/markdown.c \
	cli/report/render/render.h \
	cli/report/sections/answers.c \
	cli/report/sections/findings.c \
	cli/report/sections/machines.c \
	cli/report/sections/measurements.c \
	cli/report/sections/outline.c \
	cli/report/sections/sections.h \
	cli/report/sections/winners.c

EXTRA_DIST += cli/report/render/style.css
CLEANFILES += report_style.c
report_style.c: cli/report/render/style.css
	$(AM_V_GEN){ echo 'const char html_style[] ='; \
		sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $(srcdir)/cli/report/render/style.css; echo ';'; } >$@.tmp && mv $@.tmp $@
