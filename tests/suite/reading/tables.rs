//! Tables of parameters.

use mbefit::data::read::{Rows, Table};

use super::assert_refused;

fn numbers(text: &str, name: &str) -> anyhow::Result<Vec<f64>> {
    let table = Table::from_bytes("vectors.csv", text.as_bytes())?;
    let (column, mut rows, mut numbers) = (table.require(name)?, table.rows(), Vec::new());
    while let Some(row) = rows.next_row()? {
        numbers.push(row.number(column)?);
    }
    Ok(numbers)
}

#[test]
fn any_dialect_gives_the_numbers() {
    for text in [
        "sigma\n0.5\n1.25",
        "\u{feff}My vectors\r\n\r\nPhi; Sigma\r\n1;0,5\r\n;\r\n2;1,250\r\n",
        "# phi,sigma\n1,5e-1\n# tried later\n2,1.25\n",
        "phi   sigma\n  1   0.5\n  2   1.25\n",
    ] {
        assert_eq!(numbers(text, "sigma").unwrap(), [0.5, 1.25], "{text}");
    }
}

#[test]
fn errors_name_the_place() {
    assert_refused(numbers("phi,sigma\n1,2\n\n1,NaN\n", "sigma"), &["vectors.csv, line 4", "'NaN'", "'sigma'"]);
    assert_refused(numbers("phi,bias\n1,2\n", "sigma"), &["vectors.csv, line 1", "'phi', 'bias'"]);
    assert_refused(numbers("sigma,sigma\n1,2\n", "sigma"), &["columns 1 and 2"]);
    assert_refused(numbers("sigma\n0,5\n", "sigma"), &["line 2", "decimal comma"]);
}

#[test]
fn parts_hold_the_same_rows_on_the_same_lines() {
    let lines_of = |mut rows: Rows| {
        let mut found = Vec::new();
        while let Some(row) = rows.next_row().unwrap() {
            found.push((row.line, row.text(1).to_owned()));
        }
        found
    };
    let body: String = (0..200_000).map(|row| format!("{row},{row}.5\n{}", "\n".repeat(row % 3))).collect();
    for (first_row, is_cut) in [("", true), ("\"two\nlines\",1\n", false)] {
        let text = format!("A title\n\"phi\",\"sigma\"\n{first_row}{body}");
        let table = Table::from_bytes("vectors.csv", text.as_bytes()).unwrap();
        let parts = table.rows_in_parts();
        assert_eq!(parts.len() > 1, is_cut);
        assert!(parts.into_iter().flat_map(lines_of).eq(lines_of(table.rows())));
    }
}
