trivet_SOURCES += cli/report/command.c $(report_sources)
nodist_trivet_SOURCES = report_style.c
report_sources = \
	cli/report/answers.c \
	cli/report/axis.c cli/report/axis.h \
	cli/report/comparison.c cli/report/comparison.h \
	cli/report/csv.c \
	cli/report/document.c cli/report/document.h \
	cli/report/findings.c \
	cli/report/html.c cli/report/html.h \
	cli/report/html_charts.c \
	cli/report/json_file.c cli/report/json_file.h \
	cli/report/machines.c \
	cli/report/markdown.c \
	cli/report/measurements.c \
	cli/report/outline.c \
	cli/report/run.c cli/report/run.h \
	cli/report/sections.h \
	cli/report/verdicts.c cli/report/verdicts.h \
	cli/report/winners.c \
	cli/report/wording.c cli/report/wording.h

EXTRA_DIST += cli/report/style.css
CLEANFILES += report_style.c
report_style.c: cli/report/style.css
	$(AM_V_GEN){ echo 'const char html_style[] ='; \
		sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $(srcdir)/cli/report/style.css; echo ';'; } >$@.tmp && mv $@.tmp $@
