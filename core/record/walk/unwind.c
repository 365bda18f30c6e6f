/* Turns call frame information into the rules of the fast walk, and walks the frames that those cannot express. */
#include "core/record/unwind.h"

#include "core/record/cfi.h"
#include "core/record/kernel.h"
#include "core/record/module_file.h"
#include "core/record/walk/guess.h"
#include "core/record/walk/rule.h"

enum { ENTRY_BYTES = 48 }; /* _start has made its call by then */

static const struct cfi_row *row_look_up(struct loaded_module *module, uintptr_t instruction)
{
	if (!module)
		return NULL;

	const struct cfi_tables tables = {(const uint8_t *)module->start, (const uint8_t *)module->end,
					  module->unwind_index};

	const struct cfi_row *row = cfi_row_find(&tables, instruction);

	if (row)
		return row;
	module_debug_frame_read(module);
	return debug_frame_row_find(&module->debug_frame, instruction - module->bias);
}

static const struct cfi_row *row_find(struct loaded_module *module, uintptr_t instruction)
{
	const struct cfi_row *row = row_look_up(module, instruction);

	return row && !row->is_signal_frame ? row : row_recognise(row, instruction);
}

/*
 * The loader's entry has no unwind information, nor has that of a program linked with an old libc's start files.
 * makecontext leaves a function's start as a return address.
 */
static uint32_t rule_without_row(struct loaded_module *module, uintptr_t instruction)
{
	if (instruction - loader_start < loader_size || instruction - program_entry < ENTRY_BYTES ||
	    row_look_up(module, instruction + 1))
		return RULE_END;
	return rule_guess(instruction + 1);
}

uint32_t unwind_rule(struct loaded_module *module, uintptr_t instruction)
{
	const struct cfi_row *row = row_find(module, instruction);

	if (row)
		return row->registers[CFI_RETURN].kind != CFI_UNDEFINED ? rule_compress(row) : RULE_END;

	uint32_t rule = rule_without_row(module, instruction);

	return FP_GIVES_BASE || rule_kind(rule) != RULE_GUESSED ? rule : RULE_COMPLEX;
}

/* `readable_page` is the last address of the page that was tested last. */
static bool word_read(uintptr_t address, uint64_t *value, void *readable_page)
{
	uintptr_t *known = readable_page;

	if (!address)
		return false;
	if (address % 8 || (address | (PROBED_SIZE - 1)) != *known) {
		if (!kernel_can_read(address))
			return false;
		*known = address | (PROBED_SIZE - 1);
	}
	memcpy(value, (const void *)address, sizeof(*value));
	return true;
}

/* Steps by a rule that rule_without_row gave. The other registers of the caller stay unknown. */
static bool guess_step(uint32_t rule, uint64_t registers[CFI_REGISTERS], uintptr_t *readable_page)
{
	uint64_t sp = registers[CFI_SP], fp = registers[CFI_FP], pc = registers[CFI_PC];
	bool is_by_fp = rule_kind(rule) == RULE_GUESSED;

	registers[CFI_PC] = 0;
	if (rule_kind(rule) == RULE_END)
		return true;
	registers[CFI_SP] = is_by_fp ? fp + 16 : sp + rule_offset(rule);
	if (is_by_fp && (!may_be_frame_pointer(fp, sp) || !word_read(fp, &registers[CFI_FP], readable_page)))
		return false;
	return word_read(registers[CFI_SP] - 8, &registers[CFI_PC], readable_page) &&
	       (!is_by_fp || may_be_return_address(address_strip(registers[CFI_PC]), pc));
}

/* After a step by the frame pointer, SP may be only a lower bound. The caller's own frame pointer then gives it. */
static bool stack_pointer_recover(const struct cfi_row *row, uint64_t registers[CFI_REGISTERS])
{
	const struct cfi_rule *fp = &row->registers[CFI_FP];
	uint64_t least = registers[CFI_SP];

	if (row->registers[CFI_RETURN].kind == CFI_UNDEFINED ||
	    (row->cfa.kind == CFI_IN_REGISTER && row->cfa.source == CFI_FP))
		return true;
	if (row->is_signal_frame || row->cfa.kind != CFI_IN_REGISTER || row->cfa.source != CFI_SP ||
	    fp->kind != CFI_AT_OFFSET)
		return false;
	registers[CFI_SP] = registers[CFI_FP] - fp->offset - row->cfa.offset;
	return may_be_frame_pointer(registers[CFI_SP], least);
}

enum unwound unwind_slowly(frame_visitor *visit, void *data)
{
	enum unwound whole = UNWOUND_EXACTLY;
	uint64_t registers[CFI_REGISTERS] = {0};
	uintptr_t readable_page = 0;
	bool has_sp = true;

	REGISTERS_CAPTURE(registers);
	for (int depth = 0; depth < STACK_DEPTH_LIMIT; depth++) {
		struct loaded_module *module = module_at(registers[CFI_PC]);

		modules_lock();

		const struct cfi_row *row = row_find(module, registers[CFI_PC]);
		bool has_stepped =
			row ? (has_sp || stack_pointer_recover(row, registers)) &&
					cfi_step(row, registers, word_read, &readable_page)
			    : guess_step(rule_without_row(module, registers[CFI_PC]), registers, &readable_page);
		bool signal_frame = row && row->is_signal_frame;

		modules_unlock();
		has_sp = row || FP_GIVES_BASE;
		registers[CFI_PC] = address_strip(registers[CFI_PC]);
		registers[CFI_RETURN] = address_strip(registers[CFI_RETURN]);
		whole = row ? whole : UNWOUND_BY_GUESS;
		if (!has_stepped || !registers[CFI_PC])
			return has_stepped ? whole : UNWOUND_PARTLY;
		/* An interrupted instruction has not run yet; any other address follows its call. */
		registers[CFI_PC] -= !signal_frame;
		if (!visit(registers[CFI_PC] + 1, signal_frame, data))
			break;
	}
	return UNWOUND_PARTLY;
}
