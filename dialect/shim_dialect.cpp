// Defines the dialect, and forwards each op's hooks to C.
#include "dialect/GatherDialect.h"
#include "dialect/shim.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gather;

template <typename Op>
static LogicalResult inferInC(MLIRContext *context, std::optional<Location> location,
                              ValueRange operands, DictionaryAttr attributes,
                              OpaqueProperties properties, SmallVectorImpl<Type> &types) {
  NamedAttrList all(attributes);
  if (properties)
    Op::populateInherentAttrs(context, *properties.as<typename Op::Properties *>(), all);
  auto values = llvm::map_to_vector(operands, [](Value value) { return wrap(value); });
  MlirType inferred[2];
  intptr_t count = verify_infer_types(wrap(StringRef(Op::getOperationName())),
                                      location ? wrap(*location) : MlirLocation{},
                                      static_cast<intptr_t>(values.size()), values.data(),
                                      wrap(all.getDictionary(context)), inferred);
  for (intptr_t i = 0; i < count; i++)
    types.push_back(unwrap(inferred[i]));
  return success(count > 0);
}

namespace {

// Raise this whenever an op's attributes change, and say in `sinceVersion` which are new.
constexpr uint64_t currentVersion = 2;

struct Version : DialectVersion {
  explicit Version(uint64_t number) : number(number) {}
  uint64_t number;
};

} // namespace

static uint64_t sinceVersion(StringRef attribute) {
  return attribute == "padding" || attribute == "accumulate" ? 2 : 1;
}

// An op's properties are stored as TableGen stores them, but for those that a file's version
// lacks. From this version of MLIR's own format on, the operand counts come last, and packed.
constexpr uint64_t packsSegmentsFrom = 6;
constexpr StringLiteral segments = "operandSegmentSizes";

template <typename Op> static SmallVector<StringRef> storedNames() {
  SmallVector<StringRef> names(Op::getAttributeNames());
  llvm::sort(names);
  return names;
}

template <typename Op> static bool isAlwaysStored(StringRef name) {
  return name == segments || name == "kind" || (name == "reduction" && !std::is_same_v<Op, IntoOp>);
}

template <typename Op>
static LogicalResult readStored(DialectBytecodeReader &reader, OperationState &state) {
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): in MLIR's header
  auto &properties = state.getOrAddProperties<typename Op::Properties>();
  FailureOr<const DialectVersion *> stored = reader.getDialectVersion<GatherDialect>();
  uint64_t version =
      succeeded(stored) ? static_cast<const Version *>(stored.value_or(nullptr))->number : 1;
  bool packs = reader.getBytecodeVersion() >= packsSegmentsFrom;
  NamedAttrList all;
  for (StringRef name : storedNames<Op>()) {
    Attribute value;
    if (sinceVersion(name) > version || (name == segments && packs))
      continue;
    if (failed(isAlwaysStored<Op>(name) ? reader.readAttribute(value)
                                        : reader.readOptionalAttribute(value)))
      return failure();
    if (value)
      all.append(name, value);
  }
  if (failed(Op::setPropertiesFromAttr(properties, all.getDictionary(reader.getContext()),
                                       [&] { return reader.emitError(); })))
    return failure();
  if constexpr (Op::template hasTrait<OpTrait::AttrSizedOperandSegments>())
    if (packs)
      return reader.readSparseArray(MutableArrayRef(properties.operandSegmentSizes));
  return success();
}

template <typename Op> static void writeStored(Op op, DialectBytecodeWriter &writer) {
  bool packs = static_cast<uint64_t>(writer.getBytecodeVersion()) >= packsSegmentsFrom;
  for (StringRef name : storedNames<Op>()) {
    Attribute value = op->getInherentAttr(name).value_or(nullptr);
    if (!isAlwaysStored<Op>(name))
      writer.writeOptionalAttribute(value);
    else if (name != segments || !packs)
      writer.writeAttribute(value);
  }
  if constexpr (Op::template hasTrait<OpTrait::AttrSizedOperandSegments>())
    if (packs)
      writer.writeSparseArray(ArrayRef(op.getProperties().operandSegmentSizes));
}

#define GATHER_STORE(Op)                                                                           \
  LogicalResult Op::readProperties(DialectBytecodeReader &reader, OperationState &state) {         \
    return readStored<Op>(reader, state);                                                          \
  }                                                                                                \
  void Op::writeProperties(DialectBytecodeWriter &writer) { writeStored(*this, writer); }

// The verifier has already compared the result types with the rule, so refining has nothing to do.
#define GATHER_FORWARD_TO_C(Op)                                                                    \
  GATHER_STORE(Op)                                                                                 \
  LogicalResult Op::verify() { return success(verify_op(wrap(getOperation()))); }                  \
  Speculation::Speculatability Op::getSpeculatability() {                                          \
    return verify_op_cannot_fail(wrap(getOperation())) ? Speculation::Speculatable                 \
                                                       : Speculation::NotSpeculatable;             \
  }                                                                                                \
  LogicalResult Op::inferReturnTypes(MLIRContext *context, std::optional<Location> location,       \
                                     ValueRange operands, DictionaryAttr attributes,               \
                                     OpaqueProperties properties, RegionRange,                     \
                                     SmallVectorImpl<Type> &types) {                               \
    return inferInC<Op>(context, location, operands, attributes, properties, types);               \
  }                                                                                                \
  LogicalResult Op::refineReturnTypes(MLIRContext *context, std::optional<Location> location,      \
                                      ValueRange operands, DictionaryAttr attributes,              \
                                      OpaqueProperties properties, RegionRange,                    \
                                      SmallVectorImpl<Type> &types) {                              \
    return types.empty()                                                                           \
               ? inferInC<Op>(context, location, operands, attributes, properties, types)          \
               : success();                                                                        \
  }                                                                                                \
  bool Op::isCompatibleReturnTypes(TypeRange left, TypeRange right) {                              \
    return llvm::equal(left, right, [](Type x, Type y) {                                           \
      return verify_types_are_compatible(wrap(x), wrap(y));                                        \
    });                                                                                            \
  }

#define GATHER_FOLD_ONE(Op)                                                                        \
  OpFoldResult Op::fold(FoldAdaptor known) {                                                       \
    SmallVector<OpFoldResult, 1> results;                                                          \
    return succeeded(GatherDialect::foldOp(*this, known.getOperands(), results)) ? results[0]      \
                                                                                 : nullptr;        \
  }

#define GATHER_FOLD_SEVERAL(Op)                                                                    \
  LogicalResult Op::fold(FoldAdaptor known, SmallVectorImpl<OpFoldResult> &results) {              \
    return GatherDialect::foldOp(*this, known.getOperands(), results);                             \
  }

GATHER_STORE(IntoOp)
LogicalResult DequantizeOp::verify() { return success(verify_dequantize_op(wrap(getOperation()))); }
LogicalResult IntoOp::verify() { return success(verify_into_op(wrap(getOperation()))); }

#include "GatherDialect.cpp.inc"
#include "GatherEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "GatherAttrs.cpp.inc"
#define GET_OP_CLASSES
#include "GatherOps.cpp.inc"

namespace {

struct Versioning : BytecodeDialectInterface {
  explicit Versioning(Dialect *dialect) : BytecodeDialectInterface(dialect) {}
  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(currentVersion);
  }
  std::unique_ptr<DialectVersion> readVersion(DialectBytecodeReader &reader) const final {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version)))
      return nullptr;
    if (version <= currentVersion)
      return std::make_unique<Version>(version);
    reader.emitError() << "the file has gather dialect version " << version
                       << ", but this build reads up to version " << currentVersion;
    return nullptr;
  }
};

struct Inlining : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
};

} // namespace

void GatherDialect::initialize() {
  addAttributes<BoundsAttr>(); // NOLINT(clang-analyzer-core.StackAddressEscape): in MLIR's header
  addOperations<
#define GET_OP_LIST
#include "GatherOps.cpp.inc"
      >();
  addInterfaces<Versioning, Inlining>();
  attachInterfaces();
}

void GatherDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  addCanonicalizationPatterns(patterns);
}

Attribute BoundsAttr::parse(AsmParser &parser, Type) {
  SmallVector<int64_t> limits;
  SMLoc start = parser.getCurrentLocation();
  auto entry = [&]() -> ParseResult {
    int64_t low = 0, high = INT64_MAX;
    if (failed(parser.parseOptionalQuestion()) &&
        (parser.parseLSquare() || parser.parseInteger(low) || parser.parseComma() ||
         (failed(parser.parseOptionalQuestion()) && parser.parseInteger(high)) ||
         parser.parseRSquare()))
      return failure();
    limits.append({low, high});
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, entry))
    return {};
  return parser.getChecked<BoundsAttr>(start, parser.getContext(), ArrayRef(limits));
}

void BoundsAttr::print(AsmPrinter &printer) const {
  printer << '<';
  for (size_t i = 0; i < getLimits().size(); i += 2) {
    int64_t low = getLimits()[i], high = getLimits()[i + 1];
    printer << (i ? ", " : "");
    if (high != INT64_MAX)
      printer << '[' << low << ", " << high << ']';
    else if (low)
      printer << '[' << low << ", ?]";
    else
      printer << '?';
  }
  printer << '>';
}

LogicalResult BoundsAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> limits) {
  if (limits.size() % 2)
    return emitError() << "bounds need a low and a high for each dimension";
  for (size_t i = 0; i < limits.size(); i += 2)
    if (limits[i] < 0 || limits[i] > limits[i + 1])
      return emitError() << "rule P1: bounds need 0 <= low <= high, but dimension " << i / 2
                         << " has [" << limits[i] << ", " << limits[i + 1] << "]";
  return success();
}

extern "C" {
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(GatherOps, gather_ops, GatherDialect)
}
MlirDialectHandle shim_dialect_handle() { return mlirGetDialectHandle__gather_ops__(); }

MlirAttribute shim_bounds_get(MlirContext context, intptr_t rank, const int64_t *limits) {
  return wrap(Attribute(BoundsAttr::get(unwrap(context), ArrayRef(limits, 2 * rank))));
}

bool shim_bounds_read(MlirAttribute attribute, intptr_t *out_rank, const int64_t **out_limits) {
  auto bounds = dyn_cast_if_present<BoundsAttr>(unwrap(attribute));
  if (!bounds)
    return false;
  *out_rank = static_cast<intptr_t>(bounds.getLimits().size() / 2);
  *out_limits = bounds.getLimits().data();
  return true;
}
