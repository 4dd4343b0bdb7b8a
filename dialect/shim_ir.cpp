// Parts of MLIR's core that its C API leaves out.
//
// Never test for an op trait here. Traits are identified by their spelling, which differs between
// GCC and Clang, and our libraries hide the symbols that would otherwise reconcile the two.
#include "dialect/shim.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;

MlirType shim_without_encoding(MlirType type) {
  return wrap(Type(cast<RankedTensorType>(unwrap(type)).dropEncoding()));
}

bool shim_constant_bytes(MlirAttribute attribute, MlirStringRef *out_bytes, bool *out_strings) {
  static_assert(sizeof(StringRef) == sizeof(MlirStringRef));
  ArrayRef<char> bytes;
  *out_strings = false;
  if (auto strings = dyn_cast<DenseStringElementsAttr>(unwrap(attribute))) {
    ArrayRef<StringRef> all = strings.getRawStringData();
    bytes = {reinterpret_cast<const char *>(all.data()), all.size() * sizeof(StringRef)};
    *out_strings = true;
  } else if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(unwrap(attribute))) {
    bytes = dense.getRawData();
  } else if (auto resource = dyn_cast<DenseResourceElementsAttr>(unwrap(attribute));
             resource && resource.getRawHandle().getBlob()) {
    bytes = resource.getRawHandle().getBlob()->getData();
  } else {
    return false;
  }
  *out_bytes = {bytes.data(), bytes.size()};
  return true;
}

MlirAttribute shim_constant_as(MlirAttribute attribute, MlirType type) {
  auto shaped = cast<ShapedType>(unwrap(type));
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(unwrap(attribute)))
    return wrap(DenseResourceElementsAttr::get(shaped, resource.getRawHandle()));
  auto dense = dyn_cast<DenseElementsAttr>(unwrap(attribute));
  return wrap(dense ? Attribute(dense.bitcast(shaped.getElementType())) : Attribute());
}

bool shim_integer_read(MlirAttribute attribute, int64_t *out_value) {
  auto integer = dyn_cast_if_present<IntegerAttr>(unwrap(attribute));
  if (!integer)
    return false;
  bool isUnsigned = integer.getType().isUnsignedInteger() || integer.getType().isInteger(1);
  std::optional<int64_t> value = APSInt(integer.getValue(), isUnsigned).tryExtValue();
  *out_value = value.value_or(0);
  return value.has_value();
}

MlirOperation shim_last_op(MlirBlock block) {
  return wrap(unwrap(block)->empty() ? nullptr : &unwrap(block)->back());
}

MlirOperation shim_previous_op(MlirOperation op) { return wrap(unwrap(op)->getPrevNode()); }

MlirOperation shim_parse(MlirContext context, MlirStringRef source, const char *name) {
  return wrap(
      parseSourceString<ModuleOp>(unwrap(source), unwrap(context), name).release().getOperation());
}

bool shim_is_dead(MlirOperation op) { return isOpTriviallyDead(unwrap(op)); }

void shim_erase_unused_symbols(MlirOperation module, bool (*is_chosen)(MlirOperation, void *),
                               void *context) {
  SymbolTable symbols(unwrap(module));
  SmallVector<Operation *> chosen;
  SetVector<Operation *> kept;
  for (Operation &op : unwrap(module)->getRegion(0).front())
    if (is_chosen(wrap(&op), context))
      chosen.push_back(&op);
    else
      kept.insert(&op);
  // MLIR's own search gives up at an unregistered op with a region, such as a reduction.
  auto keep = [&](SymbolRefAttr use) {
    if (Operation *used = symbols.lookup(use.getRootReference()))
      kept.insert(used);
  };
  unwrap(module)->getAttrDictionary().walk(keep);
  for (size_t i = 0; i < kept.size(); i++)
    kept[i]->walk([&](Operation *op) {
      op->getAttrDictionary().walk(keep);
      if (Attribute properties = op->getPropertiesAsAttribute())
        properties.walk(keep);
    });
  for (Operation *op : chosen)
    if (!kept.contains(op))
      op->erase();
}

void shim_emit_remark(MlirLocation location, const char *message) {
  emitRemark(unwrap(location), message);
}

void shim_emit_warning(MlirLocation location, const char *message) {
  emitWarning(unwrap(location), message);
}

void shim_replace_types(MlirOperation root, MlirType (*replace)(MlirType)) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Type type) { return unwrap(replace(wrap(type))); });
  // A constant holds its type outside the sub-elements that the replacer visits.
  replacer.addReplacement([&](DenseElementsAttr dense) {
    return dense.reshape(cast<ShapedType>(unwrap(replace(wrap(Type(dense.getType()))))));
  });
  replacer.recursivelyReplaceElementsIn(unwrap(root), true, false, true);
}
