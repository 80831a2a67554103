// page.c: the page is the report, as data, with the style and the scripts that show it.
// ccache does not follow #embed, but it preprocesses a file that has the word __TIME__.
#include <string.h>

#include "explain/explain.h"

enum { DIGITS = 6 };  // of times

// clang-format off
static const unsigned char style[] = {
#embed "page/style.css"
};
static const unsigned char script[] = {
#embed "page/common.js" suffix(,)
#embed "page/source.js" suffix(,)
#embed "page/passes.js" suffix(,)
#embed "page/plans.js" suffix(,)
#embed "page/gpu.js" suffix(,)
#embed "page/main.js"
};
// clang-format on

// The policy forbids the page all loading, whatever should get into it.
static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>cotan explain</title>\n<style>\n";
static const char before_report[] =
    "</style>\n</head>\n<body>\n"
    "<noscript>This page needs JavaScript. <code>cotan explain --json</code> gives the same facts."
    "</noscript>\n<script type=\"application/json\" id=\"report\">";

// Only a `<` could end the element. In JSON it can only stand in a string, which may escape it.
static int write_escaped(const char *text, size_t length, void *out) {
  for (const char *end = text + length, *stop; text < end; text = stop + 1) {
    stop = memchr(text, '<', (size_t)(end - text));
    (void)fwrite(text, 1, (size_t)((stop ? stop : end) - text), out);
    if (!stop) break;
    (void)fputs("\\u003c", out);
  }
  return 0;
}

void ct_write_page(FILE *out, const json_t *report) {
  (void)fputs(head, out);
  (void)fwrite(style, 1, sizeof style, out);
  (void)fputs(before_report, out);
  json_dump_callback(report, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));
  (void)fputs("</script>\n<script>\n", out);
  (void)fwrite(script, 1, sizeof script, out);
  (void)fputs("</script>\n</body>\n</html>\n", out);
}

void ct_write_report(FILE *out, const json_t *report) {
  json_dumpf(report, out, JSON_INDENT(1) | JSON_REAL_PRECISION(DIGITS));
  (void)fputc('\n', out);
}
