// The dialect's C++ classes, generated from GatherOps.td.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "GatherDialect.h.inc"
#include "GatherEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "GatherAttrs.h.inc"
#define GET_OP_CLASSES
#include "GatherOps.h.inc"
