// library.c: what the functions of the C and C++ libraries do to memory. ir.h explains the kinds.
// A name that ends in a star stands for all that start so. The first list that matches decides.
#include "front/llvm/import.h"

static const struct {
  ct_summary summary;
  const char *names;
} lists[] = {
    {CT_COMPUTES,
     "malloc_usable_size __errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc "
     "rint rintf rintl nearbyint nearbyintf nearbyintl lrint lrintf lrintl llrint llrintf llrintl "
     "lround lroundf lroundl llround llroundf llroundl ilogb ilogbf ilogbl logb logbf logbl "
     "isnan isnanf isnanl isinf isinff isinfl finite finitef finitel __isnan* __isinf* __finite* "
     "__fpclassify* __signbit* abs labs llabs __kmpc_global_thread_num "
     "cotan_mpi_get_* " CT_ORDER_MARKER " "},
    {CT_PRODUCES,
     "fread fread_unlocked __fread_chk read pread scanf fscanf sscanf __isoc99_* __isoc23_scanf "
     "__isoc23_fscanf __isoc23_sscanf drand48_r _ZSt10from_chars* "
     "_ZNSi10_M_extractI* _ZNSi4read* _ZNSirsER* "},
    {CT_OBSERVES,
     // Output. Text that is parsed again is a constant.
     "printf fprintf dprintf vprintf vfprintf vdprintf __printf_chk __fprintf_chk __vprintf_chk "
     "__vfprintf_chk sprintf snprintf vsprintf vsnprintf __sprintf_chk __snprintf_chk "
     "__vsnprintf_chk "
     "__vsprintf_chk puts fputs putchar putc fputc fputs_unlocked fputc_unlocked putc_unlocked "
     "putchar_unlocked __overflow fwrite fwrite_unlocked write fflush perror fopen fclose fseek "
     "ftell "
     "setbuf setvbuf rewind feof ferror fgetc getc getchar fgets "
     // Random numbers, time and the system.
     "rand srand rand_r random srandom drand48 erand48 lrand48 nrand48 mrand48 jrand48 srand48 "
     "arc4random arc4random_uniform time clock clock_gettime gettimeofday difftime sleep usleep "
     "nanosleep getenv getpid sysconf fegetround feclearexcept fetestexcept feraiseexcept "
     "pthread_self pthread_mutex_lock pthread_mutex_unlock omp_get_* "
     // Threads and ranks.
     "omp_in_parallel omp_set_* omp_unset_* omp_init_* omp_destroy_* __kmpc_critical* "
     "__kmpc_end_critical __kmpc_flush cotan_team_* cotan_mpi_* MPI_Wtime MPI_Wtick MPI_Abort "
     "MPI_Type_* MPI_Cart_* MPI_Dims_create MPI_Comm_split MPI_Comm_dup MPI_Comm_free "
     "MPI_Initialized "
     "MPI_Get_address MPI_Get_processor_name MPI_Error_string "
     "mpi_wtime_ mpi_wtick_ mpi_abort_ mpi_type_* mpi_cart_* mpi_dims_create_ mpi_comm_split_ "
     "mpi_comm_dup_ mpi_comm_free_ mpi_initialized_ mpi_get_address_ "
     // Text.
     "strlen strnlen strcmp strncmp strcasecmp strncasecmp memcmp bcmp memchr strchr strrchr "
     "strstr "
     "strtok strtok_r strsep strndup strpbrk strerror toascii isalnum isupper islower ungetc "
     "fileno "
     "tmpfile remove rename open close lseek clearerr fesetround nanf128 "
     "strspn strcspn strcpy strncpy stpcpy strcat strncat __strcpy_chk strdup atoi atol atof "
     "strtol "
     "strtoul strtoll strtoull __isoc23_strto* strtod strtof strtold tolower toupper isalpha "
     "isdigit isspace nan nanf nanl "
     // The C++ run time.
     "_ZSt8to_chars* __cxa_* _Unwind_RaiseException __dynamic_cast _ZSt9terminatev _ZSt*__throw_* "
     "_ZSt18uncaught_exceptionv "
     "_ZSt19uncaught_exceptionsv _ZSt11_Hash_bytes* _ZNSt6chrono* _ZNSt13random_device* "
     "_ZNKSt7__cxx1112basic_string* _ZNKSt5ctype* _ZNKSt9type_info* _ZNKSt9basic_ios* "
     "_ZNKSt6locale* "
     "_ZNSo* _ZStlsI* _ZSt16__ostream_insert* _ZSt4endl* _ZSt5flush* _ZNSt9basic_ios* "
     "_ZSt9use_facet* "
     "_ZNKSt13runtime_error* _ZNKSt11logic_error* _ZNKSt9exception* "
     // flang's run time, where runtime/models has no model.
     "_FortranAioBegin* _FortranAioEnd* _FortranAioOutput* _FortranAioSet* "
     "_FortranAioEnableHandlers _FortranAioCheck* _FortranAFlush "
     "_FortranAStop* _FortranAPause* _FortranAReportFatalUserError _FortranACpuTime "
     "_FortranASystemClock* _FortranARandomInit "
     "_FortranAAll _FortranAAny _FortranACount _FortranAParity _FortranAClassIs "
     "_FortranASameTypeAs "
     "_FortranAExtendsTypeOf _FortranAPointerIsAssociatedWith _FortranAIsAssumedSize "
     "_FortranASumInteger* _FortranAProductInteger* _FortranAMaxvalInteger* "
     "_FortranAMinvalInteger* _FortranADotProductInteger* _FortranACharacterCompareScalar* "
     "_FortranAIndex1 _FortranAScan1 _FortranAVerify1 _FortranALenTrim1 _FortranASelected* "
     "_FortranAModInteger* _FortranAModuloInteger* _FortranAExponent* _FortranASpacing* "
     "_FortranAIsFinite* _FortranAIsNaN* _FortranAMapException _FortranAfe* "
     "cotan_opaque_* __cotan_extent __ubsan_handle_* cotan_fail cotan_tape_defer "},
    {CT_INERT,
     "_FortranAFindloc* _FortranATrim _FortranARepeat _FortranAAdjust* _FortranAMaxloc* "
     "_FortranAMinloc* _FortranAioGet* _FortranAioInquire* _FortranAioInputAscii "
     "_FortranAioInputInteger _FortranAioInputLogical _FortranAioInputCharacter "
     "_FortranADateAndTime _FortranARandomSeed* _FortranAShape _FortranALbound _FortranAUbound "
     "asprintf vasprintf __asprintf_chk getline getdelim __getdelim "
     "_ZNSt7__cxx11* _ZNKSt7__cxx11* _ZStplI* _ZNSt8ios_base* _ZNSt6locale* _ZNSaIcE* _ZNSi* "
     "_ZNSd* "
     "_ZSt7getline* _ZNSt13basic_filebuf* _ZNSt14basic_ofstream* _ZNSt14basic_ifstream* "
     "_ZNSt15basic_streambuf* _ZNSt12__basic_file* _ZNSt9exception* _ZNSt13runtime_error* "
     "_ZNSt11logic_error* _ZNSt12domain_error* _ZNSt12out_of_range* _ZNSt16invalid_argument* "
     "_ZNSt12length_error* _ZNSt11range_error* _ZNSt14overflow_error* _ZNSt15underflow_error* "},
};

// A star inside a pattern stands for digits: the length in a mangled name.
static bool matches(const char *pattern, const char *name) {
  for (; *pattern != ' '; pattern++) {
    if (*pattern == '*' && pattern[1] == ' ') return true;
    if (*pattern == '*') name += strspn(name, "0123456789");
    else if (*pattern != *name++) return false;
  }
  return !*name || *name == '.';  // as a name that was taken is numbered
}

static bool is_listed(const char *patterns, const char *name) {
  for (const char *pattern = patterns; *pattern; pattern = strchr(pattern, ' ') + 1)
    if (matches(pattern, name)) return true;
  return false;
}

ct_summary ct_library_summary(const char *name) {
  for (size_t i = 0; i < CT_COUNT(lists); i++)
    if (is_listed(lists[i].names, name)) return lists[i].summary;
  return CT_UNKNOWN;
}

bool ct_only_prints(const char *name) {
  return is_listed(
      "printf fprintf __printf_chk __fprintf_chk puts fputs putchar putc fputc fwrite fflush ",
      name);
}

bool ct_is_blas_product(const char *name) {
  static const char *const vendors[] = {"cblas_", "cublas", "hipblas", "rocblas_"};
  const char *routine = name;
  for (size_t i = 0; i < CT_COUNT(vendors); i++)
    if (ct_has_prefix(name, vendors[i])) routine += strlen(vendors[i]);
  if (!*routine || !strchr(routine == name ? "sd" : "sdSD", *routine)) return false;
  return is_listed(routine == name ? "dot_ axpy_ scal_ nrm2_ gemv_ ger_ gemm_ "
                                   : "dot dot_* axpy axpy_* scal scal_* nrm2 nrm2_* gemv gemv_* "
                                     "ger ger_* gemm gemm_* ",
                   routine + 1);
}

bool ct_returns_argument(const char *name) {
  return !ct_points_into_argument(name) &&
         is_listed(
             "strcpy strncpy strcat strncat __strcpy_chk _ZNSolsE* _ZNSo9_M_insertI* _ZNSo3putEc "
             "_ZNSo5writeE* _ZNSo5flushEv _ZNSo5seekpE* _ZStlsI* _ZSt16__ostream_insert* "
             "_ZSt4endl* "
             "_ZSt5flush* _ZSt7getline* _ZNSi6ignoreE* _ZNSi5seekgE* ",
             name);
}

bool ct_points_into_argument(const char *name) {
  return is_listed("__dynamic_cast memchr strchr strrchr strstr strpbrk stpcpy fgets _ZNSolsEPF* ",
                   name);
}

bool ct_sets_end_pointer(const char *name) {
  return is_listed("strtol strtoul strtoll strtoull __isoc23_strto* strtod strtof strtold ", name);
}

#define STRING "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
#define CONSTANT_STRING "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"

bool ct_returns_new_object(const char *name) {
  return is_listed("fopen tmpfile strdup strndup " STRING "9_M_createE* ", name);
}

ct_text_role ct_text_role_of(const char *name) {
  static const struct {
    ct_text_role role;
    const char *names;
  } roles[] = {
      {CT_PARSES_FIRST,
       "atof strtod strtof strtold scanf fscanf sscanf __isoc*_scanf __isoc*_fscanf __isoc*_sscanf "
       "_FortranAioInputReal* _FortranAioInputComplex* _FortranAioInputDescriptor "
       "read pread _ZSt10from_chars* _ZNSi10_M_extractI* _ZNSi4read* _ZNSirsER* "},
      {CT_READS_LAST, "fread fread_unlocked __fread_chk "},
      {CT_EMPTIES_FIRST,
       "fputs fwrite fputs_unlocked fwrite_unlocked strdup strndup _ZSt7getline* "
       "_ZNSi7getline* _ZNSi3getE* " CONSTANT_STRING "4copyE* "},
      {CT_FILLS_BY_LIST,
       "vfprintf vsprintf vsnprintf __vfprintf_chk __vsprintf_chk "
       "__vsnprintf_chk vasprintf _FortranAioOutput* "},
      {CT_FILLS_FIRST,
       "fprintf sprintf snprintf asprintf dprintf __fprintf_chk __sprintf_chk __snprintf_chk write "
       "strcpy strncpy stpcpy strcat strncat __strcpy_chk fgets getline _ZSt8to_chars* _ZNSo* "
       "_ZStlsI* _ZSt16__ostream_insert* _ZStplI* _ZNSt7__cxx11* _ZNKSt7__cxx11*basic_stringbuf* "
       "_ZNKSt7__cxx11*basic_stringstream* _ZNKSt7__cxx11*basic_ostringstream* " CONSTANT_STRING
       "6substrE* "},
  };
  if (ct_has_prefix(name, "cotan_real_")) name += strlen("cotan_real_");
  for (size_t i = 0; i < CT_COUNT(roles); i++)
    if (is_listed(roles[i].names, name)) return roles[i].role;
  return CT_KEEPS_TEXT;
}

bool ct_is_standard_stream(const char *name) {
  return is_listed("stdout stderr _ZSt4cout _ZSt4cerr _ZSt4clog ", name);
}

bool ct_is_library_function(LLVMValueRef function) {
  static const char families[] =
      "_ZSt* _ZNSt* _ZNKSt* _ZN*__gnu_cxx* _ZN*__cxxabiv1* __cxa_* __assert_* __isoc* pthread_* "
      "__kmpc_* omp_* MPI_* _Unwind_* _FortranA* cotan_* llvm.* ";
  return is_listed(families, ct_name_of(function)) || ct_llvm_is_library_function(function);
}
