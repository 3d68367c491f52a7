import tradewind as tw


def test_the_scorecard_of_one_start_shows_only_what_it_can_score(sample, tmp_path):
    def page(start, end):
        tw.write_scorecard(
            tw.hindcast(["persistence", "climatology"], sample, start=start, end=end), sample, tmp_path
        )
        return (tmp_path / "index.html").read_text(encoding="utf-8")

    one, many = page("2015-06", "2015-06"), page("2005-01", "2015-06")
    assert "too few starts" in one and "too few starts" not in many
    assert 'alt="Correlation' in many and 'alt="Correlation' not in one
    assert "– to –" not in one and "p = –" not in one
    assert "p = 0.000" not in many
