import com.sun.tools.javap.AnnotationWriter;
import com.sun.tools.javap.AttributeWriter;
import com.sun.tools.javap.ClassWriter;
import com.sun.tools.javap.ConstantWriter;
import com.sun.tools.javap.Context;
import com.sun.tools.javap.JavapFileManager;
import com.sun.tools.javap.JavapTask;
import com.sun.tools.javap.Messages;
import com.sun.tools.javap.Options;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.util.List;
import java.util.regex.Pattern;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;

/**
 * The JDK's javap on a class file held in memory, as `javap -p -v` without the constant pool.
 *
 * Only -v prints access flags, and nearly all of its time goes into formatting the pool and the code. javap has no
 * option to leave those out, so this drives its task class directly. The argument says how much is wanted:
 * "members", or "attributes" for each member's attributes and code as well.
 */
final class Disassembler extends Server {
    private static final int CRASHED = 4;
    private static final String UNKNOWN = "Unknown: ";
    private static final URI NAME = URI.create("file:/input.class");
    // Newer javaps object to class flags that the JVM ignores and jlink itself writes, but still print everything.
    private static final Pattern STRAY_CLASS_FLAG =
        Pattern.compile("\nError: Access Flags: Unmatched bit position \\w+ for location CLASS\\b.*");
    // Tasks need one to start, but read nothing through it.
    private static final JavaFileManager FILES = JavapFileManager.create(null, new PrintWriter(System.err));
    private final boolean attributes;

    private Disassembler(boolean attributes) {
        this.attributes = attributes;
    }

    public static void main(String[] arguments) {
        new Disassembler(arguments[0].equals("attributes")).serve();
    }

    @Override
    List<byte[]> answer(List<byte[]> request) throws Exception {
        StringWriter out = new StringWriter(4096);
        StringWriter errors = new StringWriter();
        // A task keeps its indentation after an error, so each class gets a new one.
        int status = new Task(request.get(0), new PrintWriter(out), errors).run();
        String listing = out.toString();
        if (status == CRASHED) {
            throw new JavapCrash(errors.toString());
        }
        if (status != 0 && STRAY_CLASS_FLAG.matcher(listing).find()) {
            listing = STRAY_CLASS_FLAG.matcher(listing).replaceAll("");
            status = 0;
        }
        // javap prints some errors among its other lines, and still reports success.
        int error = listing.indexOf("\nError: ");
        if (error >= 0) {
            errors.write(listing.substring(error + "\nError: ".length()).lines().findFirst().orElse("error"));
        }
        if (status != 0 || errors.getBuffer().length() > 0) {
            throw new Refusal(errors.toString().lines().findFirst().orElse("javap ended with status " + status));
        }
        return List.of(bytes(listing));
    }

    /** A line break in a name would pass for javap's own. No name or descriptor holds the dot that stands for it. */
    private static String oneLine(Object text) {
        return String.valueOf(text).replace("\n", ".\\n");
    }

    /** javap broke, which says nothing about whether the class is valid. */
    private static final class JavapCrash extends Exception {
        JavapCrash(String report) {
            super(report.lines().findFirst().orElse(""));
        }
    }

    private final class Task extends JavapTask {
        private final byte[] classFile;

        Task(byte[] classFile, PrintWriter out, StringWriter errors) throws Exception {
            super(out, FILES, problem -> errors.write(problem.getMessage(null) + "\n"));
            this.classFile = classFile;
            handleOptions(new String[] {"-p", "-v", "input.class"});
            Options options = Options.instance(context);
            options.showAllAttrs = attributes;
            context = new Writers();
            context.put(Options.class, options);
            context.put(Messages.class, this);
        }

        @Override
        protected JavaFileObject open(String name) {
            return new SimpleJavaFileObject(NAME, JavaFileObject.Kind.CLASS) {
                @Override
                public InputStream openInputStream() {
                    return new ByteArrayInputStream(classFile);
                }

                @Override
                public long getLastModified() {
                    return -1;
                }
            };
        }
    }

    /** javap's writers ask the context for each other while they are being made, and each puts itself there. */
    private static final class Writers extends Context {
        @Override
        public <T> T get(Class<T> key) {
            T found = super.get(key);
            return found != null ? found : key.cast(
                key == ClassWriter.class ? new Outline(this)
                : key == ConstantWriter.class ? new Constants(this)
                : key == AttributeWriter.class ? new Attributes(this)
                : key == AnnotationWriter.class ? new Annotations(this)
                : null);
        }
    }

    private static final class Outline extends ClassWriter {
        private boolean inFlags;

        Outline(Context context) {
            super(context);
        }

        @Override
        protected void print(String text) {
            // The list of flags is the one line that this writer ends by printing a line break.
            boolean ends = inFlags && "\n".equals(text);
            inFlags = !ends && (inFlags || text != null && text.startsWith("flags: (0x"));
            super.print(ends ? text : oneLine(text));
        }

        @Override
        protected void print(Object text) {
            super.print(oneLine(text));
        }

        @Override
        protected void println(String text) {
            super.println(oneLine(text));
        }
    }

    private static final class Constants extends ConstantWriter {
        Constants(Context context) {
            super(context);
        }

        @Override
        protected void writeConstantPool() {}

        @Override
        protected void print(String text) {
            // The attributes of `javac -Xjcov` are printed with no name and no end of line, and would hide the next.
            if (text.startsWith("Utf8 ")) {
                super.println(UNKNOWN + text);
            } else {
                super.print(oneLine(text));
            }
        }
    }

    private static final class Attributes extends AttributeWriter {
        private boolean inLine;

        Attributes(Context context) {
            super(context);
        }

        @Override
        protected void print(String text) {
            // Two spaces start the dump of an attribute that javap cannot read, as if it were part of the one before.
            super.print(!inLine && "  ".equals(text) ? UNKNOWN : oneLine(text));
            inLine = true;
        }

        @Override
        protected void println() {
            inLine = false;
            super.println();
        }

        @Override
        protected void println(String text) {
            inLine = false;
            super.println(oneLine(text));
        }
    }

    private static final class Annotations extends AnnotationWriter {
        Annotations(Context context) {
            super(context);
        }

        @Override
        protected void print(String text) {
            super.print(oneLine(text));
        }
    }
}
