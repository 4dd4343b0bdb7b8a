#include "lib/mlir/source.h"

#include <stdint.h>
#include <string.h>

static const char MAGIC[] = "ML\xEFR";

static bool is_bytecode(const char *source, size_t size) {
  return size >= strlen(MAGIC) && memcmp(source, MAGIC, strlen(MAGIC)) == 0;
}

// The first byte's trailing zeros count the bytes that follow. Gives 0 past the end.
static uint64_t read_number(const char *source, size_t size, size_t *at) {
  int more = *at < size ? __builtin_ctz((unsigned char)source[*at] | 0x100) : 0;
  uint64_t number = 0;
  size_t first = *at + (more == 8);
  *at += 1 + more;
  if (*at <= size)
    memcpy(&number, source + first, *at - first);
  return more == 8 ? number : number >> (more + 1);
}

// After a version and the producer's name come sections, each with a kind and a length.
static size_t op_section_bytes(const char *source, size_t size) {
  enum { OP_SECTION = 4, IS_ALIGNED = 0x80 };
  size_t at = strlen(MAGIC);
  read_number(source, size, &at);
  at += at < size ? strnlen(source + at, size - at) + 1 : 0;
  while (at < size) {
    int kind = (unsigned char)source[at++];
    uint64_t length = read_number(source, size, &at);
    uint64_t alignment = kind & IS_ALIGNED ? read_number(source, size, &at) : 1;
    if (length > size || alignment == 0 || alignment > size)
      break;
    if (kind == OP_SECTION)
      return length;
    at += (alignment - at % alignment) % alignment + length;
  }
  return 0;
}

// The first character from `at` on that is in no string or comment.
static const char *next_code(const char *at, const char *end) {
  while (at < end) {
    if (*at == '"') {
      for (at++; at < end && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at + 1 < end;
      at += at < end;
    } else if (*at == '/' && at + 1 < end && at[1] == '/') {
      while (at < end && *at != '\n' && *at != '\r')
        at++;
    } else {
      break;
    }
  }
  return at;
}

SourceBulk source_measure(const char *source, size_t size) {
  if (is_bytecode(source, size))
    return (SourceBulk){.bytecode_op_bytes = op_section_bytes(source, size)};
  SourceBulk bulk = {0};
  for (const char *end = source + size, *at = next_code(source, end); at < end;
       at = next_code(at + 1, end)) {
    bulk.text_bytes++;
    bulk.commas += *at == ',';
  }
  return bulk;
}

static bool refuse_at(const char *text, const char *at, const char *name, Error *error) {
  size_t line = 1;
  const char *line_start = text;
  for (const char *each = text; each < at; each++)
    if (*each == '\n') {
      line++;
      line_start = each + 1;
    }
  return FAIL(error, "%s:%zu:%td: brackets nest deeper than the limit of %d", name, line,
              at - line_start + 1, MAX_NESTING);
}

bool source_check_nesting(const char *source, size_t size, const char *name, Error *error) {
  if (is_bytecode(source, size))
    return true;
  bool is_angle[MAX_NESTING];
  int depth = 0;
  for (const char *end = source + size, *at = next_code(source, end); at < end;
       at = next_code(at + 1, end)) {
    if (*at == '(' || *at == '[' || *at == '{' || *at == '<') {
      if (depth == MAX_NESTING)
        return refuse_at(source, at, name, error);
      is_angle[depth++] = *at == '<';
    } else if (*at == '>') {
      depth -= depth > 0 && is_angle[depth - 1] && at[-1] != '-';
    } else if (*at == ')' || *at == ']' || *at == '}') {
      // A '<' that is still open was a comparison.
      while (depth > 0 && is_angle[--depth])
        ;
    }
  }
  return true;
}

#define WITH_TOOL(tool) tool " --mlir-print-op-generic FILE"

static const struct {
  const char *prefix, *remedy;
} PRODUCERS[] = {
    {"stablehlo.",
     "in JAX, lowered.compiler_ir().operation.get_asm(print_generic_op_form=True); or " WITH_TOOL(
         "stablehlo-opt")},
    {"mhlo.", WITH_TOOL("mlir-hlo-opt")},
    {"torch.", "in torch-mlir, module.operation.get_asm(print_generic_op_form=True); or " WITH_TOOL(
                   "torch-mlir-opt")},
    {"torch_c.", WITH_TOOL("torch-mlir-opt")},
    {"onnx.", WITH_TOOL("onnx-mlir-opt")},
    {"tf_executor.", "tf.mlir.experimental.convert_function(f); or " WITH_TOOL("tf-opt")},
    {"tfl.", WITH_TOOL("tf-opt")},
};

// An op in generic form has its name in quotes.
Text source_advise_on_syntax(const char *source, size_t size) {
  Text advice = {0};
  const char *end = source + size;
  for (const char *at = next_code(source, end); at < end && !is_bytecode(source, size);
       at = next_code(at + 1, end)) {
    size_t blanks = 1;
    while (*at == '=' && at + blanks < end && at[blanks] == ' ')
      blanks++;
    for (int i = 0; *at == '=' && i < COUNT_OF(PRODUCERS); i++) {
      int length = (int)strlen(PRODUCERS[i].prefix);
      if (end - (at + blanks) < length || memcmp(at + blanks, PRODUCERS[i].prefix, length) != 0)
        continue;
      text_append(&advice,
                  "the %.*s ops are in that dialect's own syntax, which only its own parser reads. "
                  "Print them in generic form: %s",
                  length - 1, PRODUCERS[i].prefix, PRODUCERS[i].remedy);
      return advice;
    }
  }
  return advice;
}
