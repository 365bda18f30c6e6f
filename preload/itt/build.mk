PRELOAD_OBJECTS += $(call preload_objects,preload/itt/*.c)
ITT_STUB := $(BUILD)/lib/tracerun/libtracerun-itt.so
PRELOAD_COMPANIONS += $(ITT_STUB)

all: $(ITT_STUB)

$(ITT_STUB): $(call preload_objects,preload/itt/stub/*.c)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -fno-sanitize=all -shared -o $@ $^
