import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowType;

/** The GROUP BY of cases.py, written by hand, as Java Paimon has no query engine. */
final class Groups {
  static final List<String> INPUT =
      List.of("l_flag", "l_mode", "l_quantity", "l_price", "l_discount");
  static final RowType OUTPUT =
      RowType.of(
          DataTypes.STRING(),
          DataTypes.STRING(),
          DataTypes.BIGINT(),
          DataTypes.BIGINT(),
          DataTypes.DECIMAL(18, 2),
          DataTypes.DOUBLE());

  private record Key(BinaryString flag, BinaryString mode) {}

  private static final class Totals {
    long lines, quantity, cents, prices, discounts;
    double discount;

    Totals add(Totals other) {
      lines += other.lines;
      quantity += other.quantity;
      cents += other.cents;
      prices += other.prices;
      discounts += other.discounts;
      discount += other.discount;
      return this;
    }
  }

  private final Map<Key, Totals> all = new HashMap<>();

  private static BinaryString text(InternalRow row, int column) {
    return row.isNullAt(column) ? null : row.getString(column);
  }

  private static BinaryString copy(BinaryString text) {
    return text == null ? null : text.copy();
  }

  /** Returns one thread's share, which joins the others' when it is closed. */
  PaimonPeer.Rows share() {
    var own = new HashMap<Key, Totals>();
    return new PaimonPeer.Rows() {
      @Override
      public void accept(InternalRow row) {
        var key = new Key(text(row, 0), text(row, 1));
        Totals totals = own.get(key);
        if (totals == null) {
          own.put(new Key(copy(key.flag), copy(key.mode)), totals = new Totals());
        }
        totals.lines++;
        totals.quantity += row.isNullAt(2) ? 0 : row.getInt(2);
        if (!row.isNullAt(3)) {
          totals.prices++;
          totals.cents += row.getDecimal(3, 12, 2).toUnscaledLong();
        }
        if (!row.isNullAt(4)) {
          totals.discounts++;
          totals.discount += row.getDouble(4);
        }
      }

      @Override
      public void close() {
        synchronized (all) {
          own.forEach((key, totals) -> all.merge(key, totals, Totals::add));
        }
      }
    };
  }

  void emit(Consumer<InternalRow> out) {
    all.forEach(
        (key, t) -> {
          Decimal price = t.prices == 0 ? null : Decimal.fromUnscaledLong(t.cents, 18, 2);
          Double discount = t.discounts == 0 ? null : t.discount / t.discounts;
          out.accept(GenericRow.of(key.flag, key.mode, t.lines, t.quantity, price, discount));
        });
  }
}
