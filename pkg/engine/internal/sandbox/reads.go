package sandbox

import (
	"slices"
	"text/template/parse"
)

// ReadsOnly reports whether the template is sure to read no key of its data but one. It follows
// plain pipelines only, and is false for anything else.
func ReadsOnly(text, key string) bool {
	var readsMore func(parse.Node) bool
	readsMore = func(node parse.Node) bool {
		switch node := node.(type) {
		case *parse.TextNode, *parse.StringNode, *parse.NumberNode, *parse.BoolNode, *parse.IdentifierNode:
			return false
		case *parse.FieldNode:
			return node.Ident[0] != key
		case *parse.ActionNode:
			return readsMore(node.Pipe)
		case *parse.PipeNode:
			return slices.ContainsFunc(node.Cmds, func(command *parse.CommandNode) bool { return slices.ContainsFunc(command.Args, readsMore) })
		default:
			return true
		}
	}
	parsed, err := (&run{}).parse(text)
	return err == nil && parsed.Tree != nil && !slices.ContainsFunc(parsed.Root.Nodes, readsMore)
}
