extends "harness.gd"


func test_textures_and_the_level_reload() -> void:
	var demo: Node = load("res://demo.tscn").instantiate()
	demo.get_node("McpClient").url = OS.get_environment("FOLDER_URL")
	add_child(demo)
	await demo.get_node("McpClient/McpWatch").synced
	var colour_of := func(uri): return demo.textures[uri].get_image().get_pixel(1, 1).to_html(false)
	expect([demo.rows[8], colour_of.call("folder://grass.svg")], ["eeeeeewwweeeeeee", "5fc048"])

	_save("grass.svg", FileAccess.get_file_as_string("res://assets/grass.svg").replace("5fc048", "ffffff"))
	_save("level.txt", "hg")
	await until(func(): return colour_of.call("folder://grass.svg") == "ffffff" and demo.rows[0] == "hg")
	DirAccess.remove_absolute("res://assets/coin.svg")
	await until(func(): return demo.get_node("Status").text.begins_with("Keeping the last folder://coin.svg"))


# By renaming, so that the server never reads half a file.
func _save(file_name: String, text: String) -> void:
	var file := FileAccess.open("res://saved", FileAccess.WRITE)
	file.store_string(text)
	file.close()
	DirAccess.rename_absolute("res://saved", "res://assets/" + file_name)
