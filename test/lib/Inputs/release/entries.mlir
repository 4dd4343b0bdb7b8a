!table = tensor<?x2xf32>
!ids = tensor<?xi64>
func.func @rows(%table: !table, %ids: !ids) -> (!table, !table) {
  %rows = gather.take %table[%ids] : (!table, !ids) -> !table
  %sums = gather.take_grad %rows, %table[%ids] : (!table, !table, !ids) -> !table
  return %rows, %sums : !table, !table
}
func.func @nibbles(%table: tensor<?xf4E2M1FN>, %ids: !ids) -> tensor<?xf4E2M1FN> {
  %0 = gather.take %table[%ids] : (tensor<?xf4E2M1FN>, !ids) -> tensor<?xf4E2M1FN>
  return %0 : tensor<?xf4E2M1FN>
}
