#include "core/report/heap/suppressions.h"

enum { NO_RULE = G_MAXINT32 };
enum { EXCEPTION_POOL = 72704, EXCEPTION_POOL_SINCE_GCC_13 = 73728 };

enum built_in { LOADER, LIBC, LIBSTDCXX, GLIB, OPENMP, MPI, BUILT_IN_COUNT };

static const char *const descriptions[] = {
	[LOADER] = "the dynamic loader's tables",  [LIBC] = "the C library's buffers and caches",
	[LIBSTDCXX] = "the C++ library's reserve", [GLIB] = "GLib's quarks and types",
	[OPENMP] = "the OpenMP runtime's threads", [MPI] = "the MPI library's own",
};

/* What these functions allocate, their library keeps for itself. The first column is the start of its file's name. */
static const struct {
	const char *module, *functions;
	enum built_in rule;
} keepers[] = {
	{"libc.so",
	 "_IO_w?file_doallocate|setlocale|tzset(_internal)?|tz_convert|tzfile_read|(local|gm|mk)time(_r)?|_nl_.*|"
	 "(bind)?textdomain|d?c?i?gettext|gconv_.*|nss_.*|get(pw|gr|serv|proto|host)(nam|[ug]id|by[a-z]+)(_r)?|"
	 "_?dlerror(_run)?|(set|put)env|add_to_environ|cxa_(thread_)?atexit(_impl)?|new_exitfn|register_atfork|"
	 "pthread_setspecific|register_printf_.*|res_n?init|resolv_.*",
	 LIBC},
	{"", "GLOBAL__sub_I_eh_alloc\\.cc", LIBSTDCXX},
	{"libglib-2.0.so", "g_quark_.*|g_intern_.*|g_thread_self", GLIB},
	{"libgobject-2.0.so", "g_type_(register|add)_.*", GLIB},
};

struct suppressor {
	const struct tracerun_trace *trace;
	bool has_built_ins;
	GPtrArray *globs; /* one for each of the user's rules, which come first */
	GRegex *keepers[G_N_ELEMENTS(keepers)];
	GArray *rules, *unknown;	      /* the latter is stack_rule's */
	GHashTable *site_rules, *stack_rules; /* the index of the first that matches, plus 1 */
};

/* As in LeakSanitizer: anywhere in a name unless ^ or $ anchors it, with * for any text. */
static char *glob_new(const char *pattern)
{
	bool at_start = *pattern == '^', at_end = g_str_has_suffix(pattern, "$");

	return g_strdup_printf("%s%.*s%s", at_start ? "" : "*", (int)strlen(pattern) - at_start - at_end,
			       pattern + at_start, at_end ? "" : "*");
}

struct suppressor *suppressor_new(const struct tracerun_trace *trace, const struct report_settings *settings)
{
	struct suppressor *suppressor = g_new(struct suppressor, 1);

	*suppressor = (struct suppressor){.trace = trace,
					  .has_built_ins = !settings->shows_runtime_leaks,
					  .globs = g_ptr_array_new_with_free_func(g_free),
					  .rules = g_array_new(false, false, sizeof(struct suppression)),
					  .unknown = g_array_new(false, false, sizeof(uint32_t)),
					  .site_rules = g_hash_table_new(NULL, NULL),
					  .stack_rules = g_hash_table_new(NULL, NULL)};
	for (guint i = 0; settings->suppressions && i < settings->suppressions->len; i++) {
		g_ptr_array_add(suppressor->globs, glob_new(settings->suppressions->pdata[i]));
		g_array_append_vals(suppressor->rules, &(struct suppression){settings->suppressions->pdata[i]}, 1);
	}
	for (unsigned i = 0; i < BUILT_IN_COUNT; i++)
		g_array_append_vals(suppressor->rules, (&(struct suppression){descriptions[i], true}), 1);
	for (size_t i = 0; i < G_N_ELEMENTS(keepers); i++) {
		g_autofree char *pattern = g_strdup_printf("^(_*GI_)?_*(%s)$", keepers[i].functions);

		suppressor->keepers[i] = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	}
	return suppressor;
}

void suppressor_free(struct suppressor *suppressor)
{
	for (size_t i = 0; i < G_N_ELEMENTS(keepers); i++)
		g_regex_unref(suppressor->keepers[i]);
	g_ptr_array_unref(suppressor->globs);
	g_array_unref(suppressor->rules);
	g_array_unref(suppressor->unknown);
	g_hash_table_unref(suppressor->site_rules);
	g_hash_table_unref(suppressor->stack_rules);
	g_free(suppressor);
}

static bool site_is_in(const struct tracerun_site *site, const char *library)
{
	const char *slash = site && site->module ? strrchr(site->module, '/') : NULL;

	return slash && g_str_has_prefix(slash + 1, library);
}

static bool glob_matches(const char *glob, const struct tracerun_site *site)
{
	bool matches = site->module && name_matches(glob, site->module);

	for (const struct tracerun_frame *frame = site->frames; frame < site->frames + site->frame_count; frame++)
		matches = matches || (frame->function && name_matches(glob, frame->function)) ||
			  (frame->file && name_matches(glob, frame->file));
	return matches;
}

static int site_rule(const struct suppressor *suppressor, const struct tracerun_site *site)
{
	for (guint i = 0; i < suppressor->globs->len; i++)
		if (glob_matches(suppressor->globs->pdata[i], site))
			return (int)i;
	for (size_t i = 0; suppressor->has_built_ins && i < G_N_ELEMENTS(keepers); i++)
		for (uint32_t j = 0; j < site->frame_count && site_is_in(site, keepers[i].module); j++)
			if (g_regex_match(suppressor->keepers[i], site->frames[j].function ?: "", 0, NULL))
				return (int)(suppressor->globs->len + keepers[i].rule);
	return NO_RULE;
}

static bool site_is_in_libc(const struct tracerun_site *site)
{
	return site_is_in(site, "libc.so") || site_is_in(site, "libc-");
}

/* Before glibc 2.34 a program has its own copy of the loop that runs its constructors, which libc calls. */
static bool is_constructor(const struct tracerun_trace *trace, uint32_t stack)
{
	uint32_t caller = tracerun_stack_caller(trace, stack), outer = tracerun_stack_caller(trace, caller);
	const struct tracerun_site *site = tracerun_site(trace, tracerun_stack_site(trace, caller));

	return site_is_in(site, "ld-") || site_is_in_libc(site) ||
	       (site_is_in_libc(tracerun_site(trace, tracerun_stack_site(trace, outer))) &&
		!tracerun_stack_caller(trace, tracerun_stack_caller(trace, outer)));
}

/* By who called the allocator: the callbacks and constructors that these libraries run are the program's own. */
static int caller_rule(const struct tracerun_trace *trace, uint32_t stack, bool in_mpi, uint64_t bytes)
{
	const struct tracerun_site *site = tracerun_site(trace, tracerun_stack_site(trace, stack));
	const struct tracerun_site *caller =
		tracerun_site(trace, tracerun_stack_site(trace, tracerun_stack_caller(trace, stack)));

	if (in_mpi)
		return MPI;
	if (site_is_in(site, "ld-"))
		return LOADER;
	if (site_is_in(site, "libstdc++.so") && site_is_in(caller, "ld-"))
		return LIBSTDCXX;
	/* Linked statically and stripped, it is known by its size, and by coming straight from a constructor. */
	if ((bytes == EXCEPTION_POOL || bytes == EXCEPTION_POOL_SINCE_GCC_13) && site && !site->frames->function &&
	    is_constructor(trace, stack))
		return LIBSTDCXX;
	return site_is_in(site, "libgomp.so") || site_is_in(site, "libomp.so") ? OPENMP : NO_RULE;
}

/* MPI's transports also set themselves up when they are loaded. */
static bool is_mpi_constructor(const struct tracerun_trace *trace, uint32_t stack)
{
	static const char *const libraries[] = {"libmpi",    "libopen-pal", "libucs.so",  "libucm.so", "libuct.so",
						"libucp.so", "libfabric",   "libibverbs", "libnl-",    "libpsm"};
	const struct tracerun_site *site = tracerun_site(trace, tracerun_stack_site(trace, stack));

	if (!site_is_in(tracerun_site(trace, tracerun_stack_site(trace, tracerun_stack_caller(trace, stack))), "ld-"))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		if (site_is_in(site, libraries[i]))
			return true;
	return false;
}

static int frame_rule(struct suppressor *suppressor, uint32_t stack)
{
	const struct tracerun_site *site =
		tracerun_site(suppressor->trace, tracerun_stack_site(suppressor->trace, stack));
	void *known = g_hash_table_lookup(suppressor->site_rules, site);

	if (!known) {
		known = GUINT_TO_POINTER((site ? site_rule(suppressor, site) : NO_RULE) + 1U);
		g_hash_table_insert(suppressor->site_rules, (void *)site, known);
	}
	return MIN((int)(GPOINTER_TO_UINT(known) - 1),
		   suppressor->has_built_ins && is_mpi_constructor(suppressor->trace, stack)
			   ? (int)suppressor->globs->len + MPI
			   : NO_RULE);
}

/* The first rule that any frame matches. Each caller's answer is kept, so a deep recursion is walked once. */
static int stack_rule(struct suppressor *suppressor, uint32_t stack)
{
	GArray *unknown = g_array_set_size(suppressor->unknown, 0);
	void *known = NULL;

	for (; stack && !(known = g_hash_table_lookup(suppressor->stack_rules, GUINT_TO_POINTER(stack)));
	     stack = tracerun_stack_caller(suppressor->trace, stack))
		g_array_append_val(unknown, stack);

	int rule = known ? (int)(GPOINTER_TO_UINT(known) - 1) : NO_RULE;

	for (guint i = unknown->len; i--;) {
		int own = frame_rule(suppressor, stack = g_array_index(unknown, uint32_t, i));

		rule = MIN(rule, own);
		g_hash_table_insert(suppressor->stack_rules, GUINT_TO_POINTER(stack), GUINT_TO_POINTER(rule + 1U));
	}
	return rule;
}

bool suppressor_takes(struct suppressor *suppressor, uint32_t stack, bool in_mpi, uint64_t blocks, uint64_t bytes)
{
	int index = stack_rule(suppressor, stack);
	int built_in = suppressor->has_built_ins ? caller_rule(suppressor->trace, stack, in_mpi, bytes) : NO_RULE;

	if (built_in != NO_RULE)
		index = MIN(index, built_in + (int)suppressor->globs->len);
	if (index == NO_RULE)
		return false;
	g_array_index(suppressor->rules, struct suppression, index).blocks += blocks;
	g_array_index(suppressor->rules, struct suppression, index).bytes += bytes;
	return true;
}

void suppressor_reset(struct suppressor *suppressor)
{
	for (guint i = 0; i < suppressor->rules->len; i++) {
		struct suppression *rule = &g_array_index(suppressor->rules, struct suppression, i);

		rule->blocks = rule->bytes = 0;
	}
}

struct suppression *suppressor_rule(const struct suppressor *suppressor, unsigned index)
{
	return index < suppressor->rules->len ? &g_array_index(suppressor->rules, struct suppression, index) : NULL;
}
