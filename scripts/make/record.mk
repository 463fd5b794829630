# Without the namer's sources, krecord still links, and stores no names.
ifeq ($(wildcard common/naming/namer.c),)
$(BUILD)/krecord: private LIBS += $(foreach name,create destroy finish add_module add_frame count_leaf,-Wl,--defsym=namer_$(name)=tracker_register_mask)
endif
