core_sources += \
	formats/records/adapter/adapter.c formats/records/adapter/adapter.h \
	formats/records/adapter/items.c formats/records/adapter/items.h \
	formats/records/adapter/order.c formats/records/adapter/order.h \
	formats/records/adapter/wide.c formats/records/adapter/wide.h \
	formats/records/adapter/wrappers.c formats/records/adapter/wrappers.h \
	formats/records/agents.c \
	formats/records/catalogues/catalogue.c formats/records/catalogues/catalogue.h \
	formats/records/catalogues/examples.c formats/records/catalogues/examples.h \
	formats/records/catalogues/groups.c formats/records/catalogues/groups.h \
	formats/records/catalogues/phrases.c formats/records/catalogues/phrases.h \
	formats/records/csv/columns.c \
	formats/records/csv/csv.c formats/records/csv/csv.h \
	formats/records/csv/dialect.c \
	formats/records/csv/header.c \
	formats/records/csv/rows.c \
	formats/records/csv/runs.c formats/records/csv/runs.h \
	formats/records/csv/table.h \
	formats/records/embedded.c formats/records/embedded.h \
	formats/records/fields.c formats/records/fields.h \
	formats/records/filter.c formats/records/filter.h \
	formats/records/keys/chooser.c formats/records/keys/chooser.h \
	formats/records/keys/identity.c \
	formats/records/keys/input.c \
	formats/records/keys/keys.c formats/records/keys/keys.h \
	formats/records/keys/meanings.c formats/records/keys/meanings.h \
	formats/records/keys/survey.c formats/records/keys/survey.h \
	formats/records/labels.c formats/records/labels.h \
	formats/records/number.c formats/records/number.h \
	formats/records/policy.c \
	formats/records/reader.c formats/records/reader.h \
	formats/records/record.c formats/records/record.h \
	formats/records/row_attributes.c formats/records/row_attributes.h \
	formats/records/rows.c \
	formats/records/skills.c formats/records/skills.h \
	formats/records/syntax/detect.c \
	formats/records/syntax/formats.h \
	formats/records/syntax/input.c formats/records/syntax/input.h \
	formats/records/syntax/json.c formats/records/syntax/json.h \
	formats/records/syntax/json_text.c formats/records/syntax/json_text.h \
	formats/records/syntax/lines.c formats/records/syntax/lines.h \
	formats/records/syntax/plain.c \
	formats/records/syntax/spellings.c formats/records/syntax/spellings.h \
	formats/records/syntax/words.c \
	formats/records/syntax/yaml.c \
	formats/records/tasks.c \
	formats/records/texts.c formats/records/texts.h \
	formats/records/vectors.c formats/records/vectors.h \
	formats/records/write/answers.c \
	formats/records/write/fitting.c \
	formats/records/write/writer.h
