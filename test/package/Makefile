c_saver: $(EXAMPLES)/c_saver/main.c
	$(CC) $< $$(pkg-config --cflags --libs moonstate) $(LDFLAGS) -o $@
