package difftest.caller;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The worker protocol's JSON. It reads only what oracle writes: compact, ASCII and well formed. */
final class Json {
    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    /** A null, Boolean, String, BigInteger, Double, byte[], List or Map. */
    static Object read(String line) {
        return new Json(line).value();
    }

    private Object value() {
        if (skip('"')) return string();
        if (skip('[')) {
            List<Object> items = new ArrayList<>();
            for (; !skip(']'); skip(',')) items.add(value());
            return items;
        }
        if (skip('{')) {
            Map<Object, Object> members = new LinkedHashMap<>();
            for (; !skip('}'); skip(',')) {
                Object key = value();
                skip(':');
                members.put(key, value());
            }
            return members.size() == 1 ? untagged(members) : members;
        }
        int start = at;
        while (",]}".indexOf(text.charAt(at)) < 0) at++;
        String word = text.substring(start, at);
        if (word.equals("null")) return null;
        if (word.equals("true") || word.equals("false")) return Boolean.valueOf(word);
        if (word.contains(".") || word.contains("e")) return Double.valueOf(word);
        return new BigInteger(word);
    }

    private static Object untagged(Map<Object, Object> members) {
        if (members.get("$bytes") instanceof String content) return Base64.getDecoder().decode(content);
        if (members.get("$int") instanceof String content) return new BigInteger(content);
        if (members.get("$float") instanceof String content) return Double.valueOf(content);
        if (!(members.get("$map") instanceof List<?> pairs)) return members;
        Map<Object, Object> map = new LinkedHashMap<>();
        for (Object pair : pairs) map.put(((List<?>) pair).get(0), ((List<?>) pair).get(1));
        return map;
    }

    private String string() {
        StringBuilder found = new StringBuilder();
        while (!skip('"')) {
            if (!skip('\\')) {
                found.append(text.charAt(at++));
            } else if (skip('u')) {
                found.append((char) Integer.parseInt(text, at, at += 4, 16));
            } else {
                found.append("\b\f\n\r\t\"\\/".charAt("bfnrt\"\\/".indexOf(text.charAt(at++))));
            }
        }
        return found.toString();
    }

    private boolean skip(char expected) {
        boolean found = text.charAt(at) == expected;
        if (found) at++;
        return found;
    }

    /** In ASCII, which carries lone surrogates too. */
    static String quoted(String text) {
        if (text == null) return "null";
        StringBuilder quoted = new StringBuilder("\"");
        for (char unit : text.toCharArray()) {
            if (unit >= ' ' && unit <= '~' && unit != '"' && unit != '\\') {
                quoted.append(unit);
            } else {
                quoted.append("\\u").append(Integer.toHexString(0x10000 | unit), 1, 5);
            }
        }
        return quoted.append('"').toString();
    }

    static String array(List<String> items) {
        return "[" + String.join(",", items) + "]";
    }

    static String array(String... items) {
        return array(List.of(items));
    }
}
