from frozentree.__main__ import main


def test_the_demonstration_prints_a_tree_and_its_score_and_leaves_no_file(
    capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    main()
    printed = capsys.readouterr().out
    assert "flipper_length_mm <= 207.5" in printed
    assert "accuracy 95.3%" in printed
    assert "Reloaded equal: True" in printed
    assert not list(tmp_path.iterdir())
