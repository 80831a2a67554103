// finders.c: the files by which CMake and pkg-config find a library. Both go by their own place, so
// the folder may move.
#include <string.h>

#include "package/files.h"

// Both languages take a backslash ahead of a mark to mean that mark itself.
static void write_word(FILE *out, const char *before, const char *word, const char *after) {
  (void)fputs(before, out);
  for (; *word; word++)
    (void)fprintf(out, strchr(" \"'\\$;#()&|<>*?[]", *word) ? "\\%c" : "%c", *word);
  (void)fputs(after, out);
}

void ct_write_cmake(FILE *out, const ct_package *p, const ct_linking *linking) {
  ct_write_template(out, p, "# Gives the target @::@.\nif(NOT TARGET @::@)\n  add_library(@::@ ");
  (void)fputs(linking->is_static ? "STATIC" : "SHARED", out);
  ct_write_template(out, p, " IMPORTED)\n  set_target_properties(@::@ PROPERTIES\n");
  write_word(out, "    IMPORTED_LOCATION \"${CMAKE_CURRENT_LIST_DIR}/", linking->file, "\"\n");
  if (!linking->is_static) write_word(out, "    IMPORTED_SONAME \"", linking->file, "\"\n");
  (void)fputs(
      "    INTERFACE_INCLUDE_DIRECTORIES \"${CMAKE_CURRENT_LIST_DIR}\"\n    "
      "INTERFACE_LINK_LIBRARIES \"",
      out);
  for (size_t i = 0; linking->is_static && i < linking->library_count; i++)
    write_word(out, i ? ";" : "", linking->libraries[i], "");
  (void)fputs("\")\nendif()\n", out);
}

void ct_write_pkg_config(FILE *out, const ct_package *p, const ct_linking *linking) {
  ct_write_template(out, p,
                    "Name: @\nDescription: A function and its derivatives, compiled by cotan\n"
                    "Version: " CT_VERSION "\nCflags: -I${pcfiledir}\nLibs: -L${pcfiledir}");
  write_word(out, " -l", p->name, "");
  for (size_t i = 0; linking->is_static && i < linking->library_count; i++)
    write_word(out, " ", linking->libraries[i], "");
  (void)fputc('\n', out);
}
