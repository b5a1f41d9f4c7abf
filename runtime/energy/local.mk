core_sources += \
	runtime/energy/meter.c \
	runtime/energy/nvml.c runtime/energy/nvml.h \
	runtime/energy/sensors.h \
	runtime/energy/sysfs.c
