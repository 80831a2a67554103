// words.h: the words of the text form, which the printer and the parser share.
// Each list ends in null, and is in the order of the numbers that it names.
#ifndef CT_IR_WORDS_H
#define CT_IR_WORDS_H

extern const char *const ct_flag_words[];  // by bit
extern const char *const ct_int_predicate_words[];
extern const char *const ct_float_predicate_words[];
extern const char *const ct_mode_words[];
extern const char *const ct_summary_words[];

int ct_find_word(const char *const *words, const char *word);  // its position, or -1

#endif
