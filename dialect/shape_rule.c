#include "dialect/shape_rule.h"

Text shape_rule_message(const char *message, int dimension, const char *left, const char *right) {
  Text text = {0};
  for (const char *side = left; *message; message++) {
    if (*message != '%') {
      text_append(&text, "%c", *message);
    } else if (*++message == 'd') {
      text_append(&text, "%d", dimension);
    } else {
      text_append(&text, "%s", side);
      side = right;
    }
  }
  return text;
}
