core_sources += \
	runtime/sharing/balance.c runtime/sharing/balance.h \
	runtime/sharing/crew.c runtime/sharing/crew.h \
	runtime/sharing/layout.c runtime/sharing/layout.h \
	runtime/sharing/merge.c runtime/sharing/merge.h \
	runtime/sharing/parts.c runtime/sharing/parts.h \
	runtime/sharing/shards.c runtime/sharing/shards.h \
	runtime/sharing/share.c runtime/sharing/share.h \
	runtime/sharing/team.c runtime/sharing/team.h
