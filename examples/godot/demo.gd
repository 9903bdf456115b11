extends Node2D
## Draws a level whose tiles and layout are the files of a folder server. A letter of level.txt stands for the image
## whose name starts with that letter.

const TILE := Vector2(48, 48)

var rows := PackedStringArray()
var textures := {}


func _on_changed(uri: String, result: McpResult) -> void:
	var image := Image.new()
	if uri == "folder://level.txt":
		rows = result.text.split("\n")
	elif uri.ends_with(".svg") and image.load_svg_from_buffer(result.data) == OK:
		textures[uri] = ImageTexture.create_from_image(image)
	$Status.text = "Live. Reloaded %s" % uri
	queue_redraw()


func _on_failed(uri: String, error: McpError) -> void:
	$Status.text = "Keeping the last %s: %s" % [uri, error.message]


func _on_synced() -> void:
	$Status.text = "Live, with %d files. Save one, and it changes here." % $McpClient/McpWatch.get_counts().items


func _on_offline(error: McpError) -> void:
	$Status.text = "Offline: %s" % error.message


func _draw() -> void:
	for uri: String in textures:
		for y in rows.size():
			for x in rows[y].length():
				if uri.get_file().begins_with(rows[y][x]):
					draw_texture_rect(textures[uri], Rect2(Vector2(x, y) * TILE, TILE), false)
