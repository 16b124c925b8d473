import codecs

from pdx.memory.files import MemoryFile


def memory(tmp_path):
    return MemoryFile(tmp_path / "MEMORY.md", "global_chars")


def test_a_folder_in_the_files_place_is_named_unless_memory_is_off(tmp_path):
    file = memory(tmp_path)
    file.path.mkdir()
    assert "is not a file. Move it" in file.quoted(1000)
    assert (file.quoted(0), file.lines()) == ("", [])


def test_a_huge_file_is_read_although_the_limit_cuts_a_character(tmp_path):
    file = memory(tmp_path)
    file.path.write_text("Ab\n" + "猫" * 400_000, encoding="utf-8")
    assert file.quoted(100) == "> Ab\n(The rest is over the size limit.)"


def test_a_line_is_added_in_the_files_own_byte_order(tmp_path):
    file = memory(tmp_path)
    file.path.write_bytes(codecs.BOM_UTF16_BE + "Żółć\r\n".encode("utf-16-be"))
    file.add("猫", None, 100)
    assert file.path.read_bytes() == codecs.BOM_UTF16_BE + "Żółć\r\n- 猫\r\n".encode("utf-16-be")
