#include "test/cuda/double/instruction.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LABELS = 4096 };

typedef struct {
  Ptx *ptx;
  char *registers[MOST_REGISTERS];
  int register_count, labels[MOST_LABELS];
} Parser;

static int last_number(const char *word) { return (int)strtol(strrchr(word, '_') + 1, NULL, 10); }

static int find_register(Parser *p, char *name) {
  for (int slot = 1; slot < p->register_count; slot++)
    if (strcmp(p->registers[slot], name) == 0)
      return slot;
  if (p->register_count == MOST_REGISTERS || !isdigit(name[strlen(name) - 1]))
    double_fail("unknown register", name);
  p->registers[p->register_count] = name;
  return p->register_count++;
}

static Operand read_operand(Parser *p, char *word) {
  char *plus = strchr(word, '+');
  uint64_t offset = plus ? strtoll(plus + 1, NULL, 10) : 0;
  if (plus)
    *plus = '\0';
  if (*word == '%')
    return (Operand){find_register(p, word), offset};
  if (strcmp(word, "_") == 0 || strcmp(word, "tmp") == 0)
    return (Operand){DISCARDED};
  for (int i = 0; i < p->ptx->shared_count; i++)
    if (strcmp(word, p->ptx->shared[i].name) == 0)
      return (Operand){ZERO, p->ptx->shared[i].start + offset};
  if (*word == '$' || isalpha(*word))
    return (Operand){0, last_number(word)};
  bool is_float = word[0] == '0' && (word[1] == 'f' || word[1] == 'd');
  return (Operand){0, is_float ? strtoull(word + 2, NULL, 16) : strtoull(word, NULL, 0)};
}

// Each word's number, between spaces.
static int find_word(const char *words, const char *word) {
  char spaced[32];
  (void)snprintf(spaced, sizeof spaced, " %s ", word);
  const char *found = strstr(words, spaced);
  int number = -1;
  for (; found && words <= found; words++)
    number += *words == ' ';
  return number;
}

static void read_modifier(Instruction *in, const char *word) {
  // In the order of their sets of LESS, EQUAL, GREATER and UNORDERED.
  int comparison = find_word(" lt eq le gt ne ge num nan ltu equ leu gtu neu geu ", word);
  if (strcmp(word, "pred") == 0)
    in->type = (Type){'b', 1};
  else if (strchr("busf", *word) && isdigit(word[1]))
    *(in->type.bits ? &in->source_type : &in->type) =
        (Type){*word, (int)strtol(word + 1, NULL, 10)};
  else if (in->operation == OP_setp && comparison >= 0)
    in->comparison = comparison + 1;
  else if (in->operation == OP_atom && find_word(" add or exch ", word) >= 0)
    in->combination = *word == 'a' ? OP_add : *word == 'o' ? OP_or : OP_mov;
  else if (find_word(" hi wide param lo rn rzi global shared nc cs to uni v2 v4 sync idx ", word) <
           0)
    double_fail("unknown modifier", word);
  in->is_high |= strcmp(word, "hi") == 0;
  in->is_wide |= strcmp(word, "wide") == 0;
  in->is_shared |= strcmp(word, "shared") == 0;
  in->is_parameter |= strcmp(word, "param") == 0;
}

static void read_instruction(Parser *p, char *line) {
#define SPELL(name) " " #name
  static const char SEPARATORS[] = " \t,[]{};";
  Instruction *in = &p->ptx->instructions[p->ptx->count++];
  char *rest, *dots, *brace = strchr(line, '{');
  in->packs = brace && brace > strchr(line, ',');
  char *word = strtok_r(line, SEPARATORS, &rest);
  if (*word == '@') {
    in->guard_is_negated = word[1] == '!';
    in->guard = find_register(p, strchr(word, '%'));
    word = strtok_r(NULL, SEPARATORS, &rest);
  }
  int operation = find_word(OPERATIONS(SPELL) " ", strtok_r(word, ".", &dots));
  if (operation < 0)
    double_fail("unknown instruction", word);
  in->operation = (Operation)operation;
  while ((word = strtok_r(NULL, ".", &dots)))
    read_modifier(in, word);
  while ((word = strtok_r(NULL, SEPARATORS, &rest)))
    in->operands[in->count++] = read_operand(p, word);
}

// As ".shared .align 4 .b8 name[1024];".
static void declare_shared(Ptx *ptx, const char *line) {
  enum { GAP = 64 };
  SharedArray *array = &ptx->shared[ptx->shared_count];
  if (ptx->shared_count++ == MOST_SHARED_ARRAYS ||
      sscanf(line, "%*s %*s %*s .b8 %127[^[]", array->name) != 1)
    double_fail("unknown declaration", line);
  array->start = (ptx->shared_bytes / GAP + 2) * GAP;
  array->bytes = strtoull(strchr(line, '[') + 1, NULL, 10);
  ptx->shared_bytes = array->start + array->bytes;
  if (ptx->shared_bytes > MOST_SHARED_BYTES)
    double_fail("too much shared memory", line);
}

static void read_line(Parser *p, char *line) {
  line += strspn(line, " \t");
  // A scope that declares one register, to take half of a value.
  if (strncmp(line, "{ .reg", strlen("{ .reg")) == 0)
    line = strchr(line, ';') + 2;
  if (strncmp(line, ".param", strlen(".param")) == 0)
    p->ptx->parameter_count++;
  else if (strncmp(line, ".shared", strlen(".shared")) == 0)
    declare_shared(p->ptx, line);
  else if (*line == '$')
    p->labels[last_number(line) % MOST_LABELS] = p->ptx->count;
  else if (*line == '@' || isalpha(*line))
    read_instruction(p, line);
  else
    (void)sscanf(line, ".visible .entry %127[^(]", p->ptx->name);
}

Ptx *ptx_parse(const char *text) {
  Parser p = {calloc(1, sizeof(Ptx) + strlen(text) / 4 * sizeof(Instruction)),
              {"", "%ctaid.x", "%ctaid.y", "%tid.x", "_"},
              FIRST_REGISTER};
  char *copy = strdup(text), *rest;
  if (!p.ptx || !copy)
    double_fail("out of memory", "");
  for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
    read_line(&p, line);
  for (Instruction *in = p.ptx->instructions; in < p.ptx->instructions + p.ptx->count; in++)
    if (in->operation == OP_bra)
      in->operands[0].constant = p.labels[in->operands[0].constant % MOST_LABELS];
  free(copy);
  p.ptx->register_count = p.register_count;
  p.ptx->users = 1;
  return p.ptx;
}

void ptx_destroy(Ptx *ptx) {
  if (--ptx->users == 0)
    free(ptx);
}

const char *ptx_name(const Ptx *ptx) { return ptx->name; }
