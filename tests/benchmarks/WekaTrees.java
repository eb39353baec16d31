import java.io.FileReader;
import weka.classifiers.Classifier;
import weka.core.Instances;

/** For each ARFF file, prints a learner's best warmed-up build time, then its training answers. */
public class WekaTrees {
    public static void main(String[] arguments) throws Exception {
        for (int at = 1; at < arguments.length; at++) {
            Instances table = new Instances(new FileReader(arguments[at]));
            table.setClassIndex(table.numAttributes() - 1);
            Classifier learner = (Classifier) Class.forName(arguments[0]).getConstructor().newInstance();
            long best = Long.MAX_VALUE, until = System.nanoTime() + 500_000_000L;
            for (int run = 0; run < 3 || System.nanoTime() < until; run++) {
                long start = System.nanoTime();
                learner.buildClassifier(table);
                best = Math.min(best, System.nanoTime() - start);
            }
            StringBuilder line = new StringBuilder().append(best / 1e9);
            for (int row = 0; row < table.numInstances(); row++) {
                line.append(' ').append((int) learner.classifyInstance(table.instance(row)));
            }
            System.out.println(line);
        }
    }
}
