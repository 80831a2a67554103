MAIN = value

$(MAIN): $(MAIN).o libsum.a

libsum.a: sum.o
	$(AR) rc $@ $^
	ranlib $@
