PRELOAD_OBJECTS += $(call preload_objects,preload/annotate/*.c)
