// Tiles the matmul with all that feeds it, and the bag on its own. Upstream lowers a softmax only
// once it is decomposed.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %rows = transform.structured.fuse %matmul tile_sizes [4] {use_forall}
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)

    %bag = transform.structured.match ops{["gather.bag"]} in %root : (!transform.any_op) -> !transform.any_op
    %one_bag, %bags = transform.structured.tile_using_forall %bag tile_sizes [1]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)

    %softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %steps = transform.structured.decompose_interface %softmax : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
